"""Files in and out, with their metadata. Import the module for the kind of file: each loads its own libraries."""

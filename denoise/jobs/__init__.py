"""File to file: read, denoise and write, in batches."""

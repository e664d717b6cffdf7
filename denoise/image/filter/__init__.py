"""The compiled group filter, and its passes over a picture."""

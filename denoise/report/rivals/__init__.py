"""The methods that are compared, and how each is tuned."""

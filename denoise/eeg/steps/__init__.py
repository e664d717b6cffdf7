"""The cleaning steps, on plain arrays of (channels, samples)."""

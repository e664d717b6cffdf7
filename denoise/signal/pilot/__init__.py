"""First estimates of a signal in fixed bases."""

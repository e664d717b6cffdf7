"""Principal components: moments, bases, and the rules for rank and shrinkage."""

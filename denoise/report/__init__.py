"""Denoisers side by side, and pages that show what was done."""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, so that a benchmark of one table draws no figures.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

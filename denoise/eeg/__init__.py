"""Clean MNE recordings: `clean` in one call, `Cleaner` to fit once and apply often, `denoise_erp` for trials."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

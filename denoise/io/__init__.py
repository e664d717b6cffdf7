"""Files in and out, with their metadata. Each kind of file loads its own libraries on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["images", "recordings", "tables"])

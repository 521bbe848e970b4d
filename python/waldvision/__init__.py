"""Computer vision under a time budget: spend computation only where the answer is in doubt."""

import lazy_loader

from waldvision._core import VERSION as __version__  # noqa: F401

# The public names are listed in __init__.pyi, and each is imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# It needs an extra, without which a star import would fail.
__all__.remove("estimators")

"""Optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGES = {
    "dask": '"dask[distributed]"',
    "estimators": "scikit-learn",
    "match": "opencv-python-headless",
    "video": "av",
}


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """An import that fails in the block says what to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs waldvision's {extra} extra: pip install {_PACKAGES[extra]} ({error})"
        ) from None

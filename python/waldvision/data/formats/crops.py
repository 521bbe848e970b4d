"""Bare crops of the object beside images without it, told apart by folder or file name."""

import re
from pathlib import Path

_PREFIX = r"(?i)({})([ _-]?(images?|imgs?|samples?))?([ _-]?\d+|[ _-].*)?"
_POSITIVE = re.compile(_PREFIX.format("pos|positives?"))
_NEGATIVE = re.compile(_PREFIX.format("neg|negatives?|bg|backgrounds?"))


def is_positive(image: Path, root: Path) -> bool | None:
    """Whether an image is a crop or a background, if its name or a folder's says so."""
    for name in (*image.relative_to(root).parent.parts[::-1], image.stem):
        if name == "p" or _POSITIVE.fullmatch(name):
            return True
        if name == "n" or _NEGATIVE.fullmatch(name):
            return False
    return None


def is_background_list(path: Path) -> bool:
    return _NEGATIVE.fullmatch(path.stem) is not None

"""Tells which splits a file is in, from its path and from lists of names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from waldvision.data.files import read_text
from waldvision.data.formats.finder import folded, written_path
from waldvision.data.images import IMAGE_SUFFIXES

_SYNONYMS = {
    "train": "train",
    "training": "train",
    "trainval": "trainval",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


def split_name(name: str) -> str:
    """
    >>> split_name("Valid"), split_name("night")
    ('val', 'night')
    """
    return _SYNONYMS.get(name.strip().lower(), name.strip().lower())


def splits_in(parts: Iterable[str]) -> frozenset[str]:
    """The split that the last of these names speaks of.

    >>> splits_in(["test", "instances_train2017", "contest"])
    frozenset({'train'})
    """
    for part in reversed(list(parts)):
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", part)]
        if found := frozenset(_SYNONYMS[word] for word in words if word in _SYNONYMS):
            return found
    return frozenset()


def is_split_list(path: Path) -> bool:
    in_voc = [folded(part) for part in path.parts[-3:-1]] == ["imagesets", "main"]
    return path.suffix.lower() == ".txt" and (in_voc or path.stem.lower() in _SYNONYMS)


class SplitLists:
    """Files that name the images of a split, one a line, by path or by bare name."""

    def __init__(self, lists: Iterable[tuple[str, Path]]) -> None:
        self._lines: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        for split, path in lists:
            for line in read_text(path).splitlines():
                # VOC's lists for one class add whether the image shows it.
                written = written_path(re.sub(r"\s+(-1|0|1)\s*$", "", line))
                has_suffix = written.suffix.lower() in {*IMAGE_SUFFIXES, ".xml"}
                stem = folded(written.stem if has_suffix else written.name)
                self._lines[stem].append((split, list(map(folded, written.parent.parts[::-1]))))

    def of(self, path: Path) -> frozenset[str]:
        """Where several files share a name, the lines whose folders agree best count."""
        own = list(map(folded, path.parent.parts[::-1]))
        lines = self._lines.get(folded(path.stem), [])
        agreement = [
            sum(a == b for a, b in zip(own, folders, strict=False)) for _, folders in lines
        ]
        best = max(agreement, default=0)
        return frozenset(line[0] for line, n in zip(lines, agreement, strict=True) if n == best)

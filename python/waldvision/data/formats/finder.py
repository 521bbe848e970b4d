"""Finds the image that an annotation means, though its path may be stale."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePosixPath

from waldvision.data.files import files_in
from waldvision.data.images import IMAGE_SUFFIXES

_LABEL_FOLDER = re.compile(r"(ann|annot\w*|labels?|xmls?|json|imagesets)([ _.-].*)?", re.IGNORECASE)
_IMAGE_FOLDER = re.compile(r"(jpeg)?(images?|imgs?|photos?|pictures?)", re.IGNORECASE)
_MASK_FOLDER = re.compile(r"segmentation(class|object)\w*|masks?", re.IGNORECASE)


def folded(name: str) -> str:
    """A name as file systems compare it that ignore letter case and the form of accents."""
    return unicodedata.normalize("NFC", name).casefold()


def written_path(text: str) -> PurePosixPath:
    return PurePosixPath(text.strip().replace("\\", "/"))


def data_root(folder: Path) -> Path:
    """The folder that holds both labels and images, given that of the labels."""
    ancestors = [folder, *(Path(os.path.normpath(folder / up)) for up in ("..", "../.."))]
    for inner, outer in pairwise(ancestors):
        if _LABEL_FOLDER.fullmatch(inner.resolve().name):
            return outer
    return folder


class ImageFinder:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def images(self) -> list[Path]:
        """Every image under the root, but for segmentation masks."""
        found = files_in(self.root, IMAGE_SUFFIXES)
        depth = len(self.root.parts)
        return [p for p in found if not any(map(_MASK_FOLDER.fullmatch, p.parts[depth:-1]))]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        images = self.images
        if not images:
            parent = Path(os.path.normpath(self.root / ".."))
            siblings = (path for path in parent.iterdir() if _IMAGE_FOLDER.fullmatch(path.name))
            images = [p for s in siblings if s.is_dir() for p in files_in(s, IMAGE_SUFFIXES)]
        index = defaultdict(list)
        for path in images:
            index[folded(path.stem)].append(path)
        return index

    def named(self, stem: str) -> list[Path]:
        return self._by_stem.get(folded(stem), [])

    def locate(self, text: str, labels: Path, where: object) -> Path:
        """The image that the file ``labels`` calls ``text``."""
        written = written_path(text)
        for path in (labels.parent / written, self.root / written):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for overlong names)
                return path
        has_suffix = written.suffix.lower() in IMAGE_SUFFIXES
        candidates = self.named(written.stem if has_suffix else written.name)
        if candidates:
            return self.choose(candidates, written, labels, where)
        if text and os.path.isfile(written):  # noqa: PTH113
            return Path(written)
        raise FileNotFoundError(
            f"{where}: cannot find the image {text!r} in {self.root}; put it beside the labels"
        )

    def choose(
        self, candidates: list[Path], written: PurePosixPath, labels: Path, where: object
    ) -> Path:
        """The one whose path is most like the written one, and then like that of the labels."""
        if len(candidates) == 1:
            return candidates[0]

        def likeness(path: Path) -> tuple[bool, int, int, bool]:
            ends = ([folded(part) for part in p.parts[::-1]] for p in (path.parent, written.parent))
            folders = set(path.parent.parts)
            # Labels called instances_train2017.json belong to a folder called train2017.
            hinted = folders & {*labels.parent.parts, *re.split(r"[_.-]", labels.stem)}
            shared = len(os.path.commonprefix(list(ends)))  # noqa: RUF071
            beside = path.parent == labels.parent
            return folded(path.name) == folded(written.name), shared, len(hinted), beside

        ranked = sorted(candidates, key=likeness, reverse=True)
        if likeness(ranked[0]) == likeness(ranked[1]):
            raise ValueError(
                f"{where}: the image could be {ranked[0]} or {ranked[1]}; "
                "give its path from the labels' folder, or rename one"
            )
        return ranked[0]

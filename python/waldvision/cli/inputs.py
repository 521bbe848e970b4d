"""Turns the paths on a command line into files, and names the pictures drawn of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from waldvision.data.files import files_in, unique_path
from waldvision.data.images import IMAGE_SUFFIXES
from waldvision.data.video import VIDEO_SUFFIXES

MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


@dataclass(frozen=True, slots=True)
class Input:
    path: Path
    #: Where its picture goes, if one is wanted.
    drawing: Path | None = None
    #: Its size and time of change, from before it is read.
    stamp: str = ""

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def absolute(self) -> Self:
        return replace(
            self, path=self.path.absolute(), drawing=self.drawing and self.drawing.absolute()
        )


def find_files(
    paths: Sequence[Path], drawings: Path | None, fail: Callable[[Exception], None]
) -> Iterator[tuple[Path, Path]]:
    """Each file, and the images and videos in each folder, with the path that led to it."""
    for given in paths:
        if not given.is_dir():
            yield given, given.parent
            continue
        # Drawings of an earlier run inside the folder are no inputs.
        skip = None if drawings and drawings.resolve() == given.resolve() else drawings
        empty = True
        for path in files_in(given, MEDIA_SUFFIXES, skip, fail):
            empty = False
            yield path, given
        if empty:
            fail(FileNotFoundError(f"{given}: the folder holds no images or videos"))


def find_inputs(
    paths: Sequence[Path], drawings: Path | None, fail: Callable[[Exception], None]
) -> Iterator[Input]:
    """The files that exist, one by one. No two share a drawing."""
    taken = set[str]()
    for path, root in find_files(paths, drawings, fail):
        try:
            status = path.stat()
        except OSError as error:
            fail(error)
        else:
            drawing = drawings and _drawing(drawings / path.relative_to(root), taken)
            yield Input(path, drawing, f"{status.st_size} {status.st_mtime_ns}")


def _drawing(wanted: Path, taken: set[str]) -> Path:
    suffix = wanted.suffix.lower()
    if suffix not in (".jpg", ".jpeg", ".png", ".mp4"):
        wanted = wanted.with_suffix(".mp4" if suffix in VIDEO_SUFFIXES else ".png")
    return unique_path(wanted, taken)

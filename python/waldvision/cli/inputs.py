"""Turns the paths on a command line into files, and names the pictures drawn of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from waldvision.data.files import files_in, unique_path
from waldvision.data.images import IMAGE_SUFFIXES
from waldvision.data.video import VIDEO_SUFFIXES

MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


@dataclass(frozen=True, slots=True)
class Input:
    path: Path
    #: Where its picture goes, if one is wanted.
    drawing: Path | None

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES


def list_inputs(
    paths: Sequence[Path], drawings: Path | None, fail: Callable[[Exception], None]
) -> list[Input]:
    """Each file, and the images and videos in each folder. No two share a drawing."""
    inputs, taken = [], set[str]()
    for given in paths:
        try:
            for path, name in _expand(given, drawings):
                inputs.append(Input(path, drawings and _drawing(drawings / name, taken)))
        except OSError as error:
            fail(error)
    if drawings:
        for entry in inputs:
            if entry.path.resolve().is_relative_to(drawings.resolve()):
                raise ValueError(
                    f"--draw {drawings} holds the input {entry.path}, which a drawing could "
                    "overwrite; name another folder"
                )
    return inputs


def _expand(given: Path, drawings: Path | None) -> Iterator[tuple[Path, Path]]:
    if not given.is_dir():
        yield given, Path(given.name)
        return
    # Drawings of an earlier run inside the folder are no inputs.
    skip = None if drawings and drawings.resolve() == given.resolve() else drawings
    files = list(files_in(given, MEDIA_SUFFIXES, skip))
    if not files:
        raise FileNotFoundError(f"{given}: the folder holds no images or videos")
    yield from ((path, path.relative_to(given)) for path in files)


def _drawing(wanted: Path, taken: set[str]) -> Path:
    suffix = wanted.suffix.lower()
    if suffix not in (".jpg", ".jpeg", ".png", ".mp4"):
        wanted = wanted.with_suffix(".mp4" if suffix in VIDEO_SUFFIXES else ".png")
    return unique_path(wanted, taken)

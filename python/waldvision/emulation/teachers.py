"""Asks a teacher for an image's boxes, checks them, and remembers them."""

import hashlib
import json
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from waldvision.boxes import Boxes, sides
from waldvision.data.arrays import as_finite
from waldvision.data.dataset import Sample
from waldvision.data.files import StrPath, replacing
from waldvision.data.images import Pixels
from waldvision.loading import load_model


class TeacherError(ValueError):
    """The teacher failed on an image, or did not answer with boxes."""


@dataclass(frozen=True)
class Program:
    """A command that gets an image's path as its last argument and prints a box on each line.

    A box is left, top, right and bottom, parted by spaces, commas or semicolons. A fifth
    number is ignored.
    """

    command: Sequence[str]

    def boxes(self, path: Path) -> list[list[float]]:
        done = subprocess.run(
            [*self.command, path.absolute()],
            capture_output=True,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
        )
        if done.returncode:
            raise ValueError(f"it exited with {done.returncode}: {done.stderr.strip()[-200:]}")
        lines = (line.strip(" \t\ufeff") for line in done.stdout.splitlines())
        return [_edges(line) for line in lines if line]


def _edges(line: str) -> list[float]:
    """A line has one kind of separator. If that is not the comma, a comma is a decimal point."""
    for separator in (";", None, ","):
        words = line.split(separator)
        with suppress(ValueError):
            if len(words) in (4, 5):
                return [float(word.strip().rstrip(",").replace(",", ".")) for word in words[:4]]
    raise ValueError(f"it printed {line[:80]!r}, not left, top, right and bottom")


class Question(NamedTuple):
    """An image, and its number, by which an error names it if it is no file."""

    sample: Sample
    number: int

    @property
    def nbytes(self) -> int:
        return self.sample.nbytes

    def absolute(self) -> "Question":
        return Question(self.sample.absolute(), self.number)


class Teacher:
    """``cache`` is a folder with a small file for each image, named by the image's pixels."""

    def __init__(
        self, teacher: Callable[[Pixels], Any] | Program | StrPath | Any, cache: StrPath | None
    ) -> None:
        if isinstance(teacher, str | os.PathLike):
            teacher = load_model(teacher)
        self._ask = (
            teacher
            if callable(teacher) or isinstance(teacher, Program)
            else getattr(teacher, "detect", None)
        )
        if self._ask is None:
            raise TypeError(
                "teacher must be a function from an image to boxes, a detector or a model's path"
            )
        self._cache, self._trusted = None if cache is None else Path(cache).absolute(), False
        if self._cache:
            self._cache.mkdir(parents=True, exist_ok=True)

    def answer(self, question: Question) -> tuple[Boxes, float]:
        """The boxes, and the seconds that they took."""
        sample = question.sample
        pixels, name = sample.read(), str(sample.path or f"image {question.number}")
        if not self._cache:
            return self._fresh(sample, pixels, name)
        key = hashlib.sha256(f"{pixels.shape}".encode() + pixels.tobytes()).hexdigest()
        if not (path := self._cache / f"{key[:32]}.json").exists():
            boxes, seconds = self._fresh(sample, pixels, name)
            with replacing(path) as temporary:
                temporary.write_text(json.dumps({"boxes": boxes.tolist(), "seconds": seconds}))
            return boxes, seconds
        try:
            saved = json.loads(path.read_text())
            boxes, seconds = as_finite(saved["boxes"], "boxes", "N, 4"), float(saved["seconds"])
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged ({error}); delete it") from None
        # A function has no identity that could be saved, so one answer is checked.
        if len(boxes) and not self._trusted:
            fresh = self._fresh(sample, pixels, name)[0]
            if fresh.shape != boxes.shape or not np.allclose(
                np.sort(fresh, 0), np.sort(boxes, 0), atol=0.5
            ):
                raise ValueError(
                    f"{self._cache} holds another teacher's answers; delete it or name another "
                    "cache"
                )
            self._trusted = True
        return boxes, seconds

    def _fresh(self, sample: Sample, pixels: Pixels, name: str) -> tuple[Boxes, float]:
        try:
            given, start = pixels.copy(), time.perf_counter()
            found: Any
            if not isinstance(self._ask, Program):
                found = self._ask and self._ask(given)
            elif sample.path is None:
                raise ValueError("a program needs images that are files")
            else:
                found = self._ask.boxes(sample.path)
            seconds = time.perf_counter() - start
            boxes = as_finite(getattr(found, "boxes", found), "its answer", "N, 4")
            if (sides(boxes) <= 0).any():
                raise ValueError(
                    "boxes must be (left, top, right, bottom), and not (x, y, width, height)"
                )
        except Exception as error:
            raise TeacherError(f"the teacher failed on {name}: {error}") from error
        return boxes, seconds

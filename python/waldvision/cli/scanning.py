"""Runs a model over a stream of images and videos, here or on an executor's workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import groupby, tee
from typing import Any

import numpy as np

import waldvision
from waldvision.cli.inputs import Input
from waldvision.cli.resume import Progress
from waldvision.data.files import replacing
from waldvision.data.images import Pixels, read_image
from waldvision.data.video import frame_rate, read_video, writing_video
from waldvision.detect.export import Record
from waldvision.detect.finder import Finder
from waldvision.parallel.remote import Workers
from waldvision.parallel.threads import ordered_map

#: A file's records, and after them its error if it has one.
Outcomes = Iterable[Record | Exception]


@dataclass(frozen=True)
class Scanner:
    finder: Finder
    options: Mapping[str, Any]

    def listed(self, entry: Input) -> Outcomes:
        return list(self.outcomes(entry))

    def outcomes(self, entry: Input) -> Outcomes:
        try:
            if entry.drawing:
                entry.drawing.parent.mkdir(parents=True, exist_ok=True)
            yield from self._video(entry) if entry.is_video else self._image(entry)
        except (ImportError, OSError, ValueError) as error:
            yield error
        except MemoryError:
            yield MemoryError(f"{entry.path}: not enough memory for it")

    def _detect(self, entry: Input, pixels: Pixels, frame: int | None = None) -> Record:
        try:
            found = self.finder.detect(pixels, **self.options)
        except ValueError as error:
            raise ValueError(f"{entry.path}: {error}") from None
        return Record(entry.path, (pixels.shape[1], pixels.shape[0]), found, frame)

    def _image(self, entry: Input) -> Iterator[Record]:
        pixels = read_image(entry.path)
        yield (record := self._detect(entry, pixels))
        if entry.drawing:
            with replacing(entry.drawing) as temporary:
                waldvision.plot.draw_detections(pixels, record.found).save(
                    temporary, quality=90, compress_level=1
                )

    def _video(self, entry: Input) -> Iterator[Record]:
        def scan(numbered: tuple[int, Pixels]) -> tuple[Record, Pixels]:
            frame, pixels = numbered
            record = self._detect(entry, pixels, frame)
            if append:
                pixels = np.asarray(waldvision.plot.draw_detections(pixels, record.found))
            return record, pixels

        with ExitStack() as stack:
            append = entry.drawing and stack.enter_context(
                writing_video(entry.drawing, frame_rate(entry.path))
            )
            for record, picture in ordered_map(scan, enumerate(read_video(entry.path))):
                if append:
                    append(picture)
                yield record


def scan_files(
    scanner: Scanner,
    inputs: Iterable[Input],
    workers: Workers,
    progress: Progress | None,
    fail: Callable[[Exception], None],
    tick: Callable[[int], object],
) -> Iterator[Record]:
    """All records in order. ``tick`` gets 1 for each file and 0 for each of its records."""
    spread = workers.mapper(scanner.listed)

    def kind(entry: Input) -> tuple[bool, bool]:
        return bool(progress and progress.has(entry)), entry.is_video and not workers.executor

    for (known, streamed), run in groupby(inputs, kind):
        if progress and known:
            for entry in run:
                yield from progress.recall(entry)
                tick(1)
            continue
        entries, jobs = tee(run)
        results = map(scanner.outcomes, jobs) if streamed else spread(jobs)
        for outcomes, entry in zip(results, entries, strict=True):
            failed = False
            for outcome in outcomes:
                if isinstance(outcome, Exception):
                    fail(outcome)
                    failed = True
                    continue
                if progress:
                    progress.add(entry, outcome)
                tick(0)
                # A worker knows the file by its absolute path.
                yield replace(outcome, path=entry.path)
            if progress and not failed:
                progress.finish(entry)
            tick(1)

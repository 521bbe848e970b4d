"""``waldvision detect``."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

import click
import numpy as np
from tqdm import tqdm

from waldvision.cli.common import (
    PATH,
    load_model,
    model_option,
    quiet_option,
    say,
    scan_options,
    threads_option,
)
from waldvision.cli.inputs import MEDIA_SUFFIXES, Input, list_inputs
from waldvision.data.files import replacing
from waldvision.data.images import read_image
from waldvision.data.video import frame_rate, read_video, writing_video
from waldvision.detect.export import FORMATS, IMAGE_FORMATS, Record, format_for, write_records
from waldvision.detect.finder import Finder
from waldvision.parallel import ordered_map, progress_bar
from waldvision.plot import draw_detections


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@model_option
@click.option("-o", "--output", type=PATH, help="Write the boxes here, not to stdout.")
@click.option(
    "--format",
    "form",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="voc and yolo fill a folder.  [default: csv for .csv, coco for .json, else jsonl]",
)
@click.option("--draw", type=PATH, metavar="FOLDER", help="Save copies with the boxes drawn.")
@scan_options
@threads_option
@quiet_option
def detect(
    paths: Sequence[Path],
    model: str,
    output: Path | None,
    form: str | None,
    draw: Path | None,
    quiet: bool,
    **options: Any,
) -> int:
    """Find objects in images, videos and folders of them.

    A file that cannot be read is reported, the rest go on, and the exit status is 1.
    """
    detector, form = load_model(model), format_for(output, form)
    run = _Run(detector, options)
    suffix = output.suffix.lower() if output else ""
    if output and (suffix in {*MEDIA_SUFFIXES, ".safetensors"} or _is_among(output, paths)):
        raise ValueError(f"--output {output} is for the list of boxes; for pictures, use --draw")
    inputs = list_inputs(paths, draw, run.fail)
    if form in IMAGE_FORMATS and (video := next((x for x in inputs if x.is_video), None)):
        raise ValueError(f"{video.path} is a video, and {form} has no frames; use jsonl or csv")
    if draw:
        draw.mkdir(parents=True, exist_ok=True)
    with progress_bar(False if quiet else None, total=len(inputs), unit="file") as bar:
        write_records(run.records(inputs, bar), output, form, detector.labels)
    return int(run.failed)


def _is_among(output: Path, paths: Sequence[Path]) -> bool:
    return output.is_file() and any(path.exists() and output.samefile(path) for path in paths)


class _Run:
    def __init__(self, detector: Finder, options: dict[str, Any]) -> None:
        self._detector, self._options = detector, options
        self.failed = False
        # A bad option is one error, not one for each file.
        detector.detect(np.zeros((1, 1), np.uint8), **options)

    def fail(self, error: Exception) -> None:
        say(error)
        self.failed = True

    def records(self, inputs: Sequence[Input], bar: "tqdm[Any]") -> Iterator[Record]:
        for is_video, run in groupby(inputs, lambda entry: entry.is_video):
            if not is_video:
                for record in ordered_map(self._image, run):
                    bar.update()
                    if record:
                        yield record
                continue
            for entry in run:
                try:
                    for record in self._video(entry):
                        bar.set_postfix(frame=record.frame, refresh=False)
                        bar.update(0)
                        yield record
                except (OSError, ValueError) as error:
                    self.fail(error)
                bar.update()

    def _detect(self, path: Path, pixels: Any, frame: int | None = None) -> Record:
        try:
            found = self._detector.detect(pixels, **self._options)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        return Record(path, (pixels.shape[1], pixels.shape[0]), found, frame)

    def _image(self, entry: Input) -> Record | None:
        record = None
        try:
            pixels = read_image(entry.path)
            record = self._detect(entry.path, pixels)
            if entry.drawing:
                entry.drawing.parent.mkdir(parents=True, exist_ok=True)
                with replacing(entry.drawing) as temporary:
                    picture = draw_detections(pixels, record.found)
                    picture.save(temporary, quality=90, compress_level=1)
        except (OSError, ValueError) as error:
            self.fail(error)
        return record

    def _video(self, entry: Input) -> Iterator[Record]:
        with ExitStack() as stack:
            append = None
            if entry.drawing:
                rate = frame_rate(entry.path)
                entry.drawing.parent.mkdir(parents=True, exist_ok=True)
                append = stack.enter_context(writing_video(entry.drawing, rate))
            for frame, pixels in enumerate(read_video(entry.path)):
                record = self._detect(entry.path, pixels, frame)
                if append:
                    append(np.asarray(draw_detections(pixels, record.found)))
                yield record

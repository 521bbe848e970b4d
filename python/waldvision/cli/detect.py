"""``waldvision detect``."""

import sys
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
    quiet_option,
    report_error,
    scan_options,
    threads_option,
)
from waldvision.cli.inputs import MEDIA_SUFFIXES, Input, list_inputs
from waldvision.data.files import replacing
from waldvision.data.images import read_image
from waldvision.data.video import frame_rate, read_video, writing_video
from waldvision.detect.detector import Detector
from waldvision.detect.export import Record, write_csv, write_json_lines
from waldvision.parallel import ordered_map
from waldvision.plot import draw_detections

_WRITERS = {"jsonl": write_json_lines, "csv": write_csv}


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option("-m", "--model", default="face", show_default=True, help="A file or a bundled name.")
@click.option("-o", "--output", type=PATH, help="Write the boxes here, not to stdout.")
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_WRITERS), case_sensitive=False),
    help="[default: csv for an output that ends in .csv, else jsonl]",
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
    run = _Run(load_model(model), options)
    suffix = output.suffix.lower() if output else ""
    if output and (suffix in {*MEDIA_SUFFIXES, ".safetensors"} or _is_among(output, paths)):
        raise ValueError(f"--output {output} is for the list of boxes; for pictures, use --draw")
    inputs = list_inputs(paths, draw, run.fail)
    if draw:
        draw.mkdir(parents=True, exist_ok=True)
    write = _WRITERS[form or ("csv" if suffix == ".csv" else "jsonl")]
    with ExitStack() as stack:
        file = sys.stdout
        if output:
            # Written in place, so that a run that is cut short keeps what it has found.
            file = stack.enter_context(
                output.open("w", encoding="utf-8", errors="backslashreplace")
            )
        hidden = quiet or None
        bar = stack.enter_context(tqdm(total=len(inputs), unit="file", delay=0.5, disable=hidden))
        write(run.records(inputs, bar), file)
    return int(run.failed)


def _is_among(output: Path, paths: Sequence[Path]) -> bool:
    return output.exists() and any(path.exists() and output.samefile(path) for path in paths)


class _Run:
    def __init__(self, detector: Detector, options: dict[str, Any]) -> None:
        self._detector, self._options = detector, options
        self.failed = False
        # A bad option is one error, not one for each file.
        detector.detect(np.zeros((1, 1), np.uint8), **options)

    def fail(self, error: Exception) -> None:
        report_error(error)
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

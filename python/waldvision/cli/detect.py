"""``waldvision detect``."""

import pickle
import zlib
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
import numpy as np

from waldvision.cli.common import (
    PATH,
    Failures,
    load_model,
    model_option,
    quiet_option,
    say,
    scan_options,
    scheduler_option,
    threads_option,
)
from waldvision.cli.inputs import MEDIA_SUFFIXES, Input, find_files, find_inputs
from waldvision.cli.resume import kept_progress, progress_path
from waldvision.cli.scanning import Scanner, scan_files
from waldvision.detect.export import FORMATS, IMAGE_FORMATS, format_for, write_records
from waldvision.parallel.progress import progress_bar
from waldvision.parallel.remote import Workers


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
@click.option("--resume", is_flag=True, help="Skip the files that an unfinished run has done.")
@scan_options
@threads_option
@scheduler_option
@quiet_option
def detect(
    paths: Sequence[Path],
    model: str,
    output: Path | None,
    form: str | None,
    draw: Path | None,
    resume: bool,
    executor: Executor | None,
    quiet: bool,
    **options: Any,
) -> int:
    """Find objects in images, videos and folders of them.

    A file that cannot be read is reported, the rest go on, and the exit status is 1.
    """
    finder, form, failures = load_model(model), format_for(output, form), Failures()
    # A bad option is one error, not one for each file.
    finder.detect(np.zeros((1, 1), np.uint8), **options)
    suffix = output.suffix.lower() if output else ""
    if output and (suffix in {*MEDIA_SUFFIXES, ".safetensors"} or _is_among(output, paths)):
        raise ValueError(f"--output {output} is for the list of boxes; for pictures, use --draw")
    resumable = output and not (output.is_fifo() or output.is_char_device())
    if resume and not resumable:
        raise click.UsageError("--resume needs the --output of the earlier run")
    total = _count_checked(paths, draw, form)
    if output and form in ("voc", "yolo"):
        output.mkdir(parents=True, exist_ok=True)
        # Labels are never overwritten, so starting afresh would only throw the progress away.
        resume |= progress_path(output).exists() and any(output.iterdir())
    if draw:
        draw.mkdir(parents=True, exist_ok=True)
    settings = {"model": zlib.crc32(pickle.dumps(finder, 5)), **options}
    with (
        kept_progress(output, settings, resume) if output and resumable else nullcontext() as kept,
        Workers(executor) as workers,
        progress_bar(False if quiet else None, total=total, unit="file") as bar,
    ):
        resumed = bool(kept and kept.resumed)
        if resume and not resumed and not quiet:
            say(f"found no unfinished run for {output}, so this one starts from the beginning")
        inputs = find_inputs(paths, draw, failures)
        records = scan_files(Scanner(finder, options), inputs, workers, kept, failures, bar.update)
        write_records(records, output, form, finder.labels, resumed=resumed)
        if kept:
            kept.complete = not failures.count
    return int(failures.count > 0)


def _is_among(output: Path, paths: Sequence[Path]) -> bool:
    return output.is_file() and any(path.exists() and output.samefile(path) for path in paths)


def _count_checked(paths: Sequence[Path], draw: Path | None, form: str) -> int:
    """Count the files, and refuse now what would go wrong in the middle of the run."""
    total, drawings = 0, draw and draw.resolve()
    for path, _ in find_files(paths, draw, lambda error: None):
        if form in IMAGE_FORMATS and Input(path).is_video:
            raise ValueError(f"{path} is a video, and {form} has no frames; use jsonl or csv")
        if drawings and path.resolve().is_relative_to(drawings):
            raise ValueError(
                f"--draw {draw} holds the input {path}, which a drawing could overwrite; name "
                "another folder"
            )
        total += 1
    return total

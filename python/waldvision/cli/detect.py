"""``waldvision detect``."""

import os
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
from waldvision.data.files import check_writable, files_in
from waldvision.detect.export import (
    FOLDER_FORMATS,
    FORMATS,
    IMAGE_FORMATS,
    format_for,
    write_records,
)
from waldvision.parallel.progress import progress_bar
from waldvision.parallel.remote import Workers


def _output(context: click.Context, _: click.Parameter, text: str | None) -> Path | None:
    if text and text.endswith(("/", os.sep)) and context.params["form"] not in FOLDER_FORMATS:
        raise click.BadParameter(f"{text} is a folder; name a file, or add --format voc or yolo")
    return None if text in (None, "-") else Path(str(text))


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@model_option
@click.option(
    "-o", "--output", callback=_output, metavar="PATH", help="Write the boxes here, not to stdout."
)
@click.option(
    "--format",
    "form",
    is_eager=True,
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
    resumable = output and not (output.is_fifo() or output.is_char_device())
    if resume and not resumable:
        raise click.UsageError("--resume needs the --output of the earlier run")
    if output and resumable:
        _check_output(output, paths, form, resume)
    if not (total := _count_checked(paths, draw, form)):
        # A mistyped path must not cost the earlier output.
        list(find_inputs(paths, draw, failures))
        return 1
    if draw:
        _prepare_drawings(draw, paths)
    if output and form in FOLDER_FORMATS:
        output.mkdir(parents=True, exist_ok=True)
    settings = {
        "model": zlib.crc32(pickle.dumps(finder, 5)),
        "format": form,
        "draw": draw and str(draw.resolve()),
        **options,
    }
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


def _check_output(output: Path, paths: Sequence[Path], form: str, resume: bool) -> None:
    is_input = output.is_file() and any(one.exists() and output.samefile(one) for one in paths)
    if is_input or output.suffix.lower() in {*MEDIA_SUFFIXES, ".safetensors"}:
        raise ValueError(f"--output {output} is for the list of boxes; for pictures, use --draw")
    if form not in FOLDER_FORMATS:
        check_writable(output)
    elif not resume and progress_path(output).exists() and any(output.glob("*")):
        raise FileExistsError(
            f"{output} holds an unfinished run; add --resume, or use a new folder"
        )


def _prepare_drawings(draw: Path, paths: Sequence[Path]) -> None:
    """Inside an input folder, only a mark tells earlier drawings from the user's own photos."""
    if draw.suffix.lower() in MEDIA_SUFFIXES and not draw.is_dir():
        raise ValueError(f"--draw takes a folder, and {draw} looks like a file")
    mark = draw / ".waldvision-drawings"
    inside = any(draw.resolve().is_relative_to(path.resolve()) for path in paths)
    if inside and draw.is_dir() and not mark.exists() and any(files_in(draw, MEDIA_SUFFIXES)):
        raise ValueError(
            f"--draw {draw} is among the inputs and holds images, which drawings could "
            "overwrite; name another folder"
        )
    draw.mkdir(parents=True, exist_ok=True)
    if inside:
        mark.touch()


def _count_checked(paths: Sequence[Path], draw: Path | None, form: str) -> int:
    """Count the files, and refuse now what would go wrong in the middle of the run."""
    total, drawings = 0, draw and draw.resolve()
    for path, _ in find_files([one for one in paths if one.exists()], draw, lambda error: None):
        if form in IMAGE_FORMATS and Input(path).is_video:
            raise ValueError(f"{path} is a video, and {form} has no frames; use jsonl or csv")
        if drawings and path.resolve().is_relative_to(drawings):
            raise ValueError(
                f"--draw {draw} holds the input {path}, which a drawing could overwrite; name "
                "another folder"
            )
        total += 1
    return total

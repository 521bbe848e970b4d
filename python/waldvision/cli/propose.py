"""``waldvision propose``."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Any

import click

from waldvision.cli.common import PATH, Failures, scheduler_option, threads_option
from waldvision.cli.inputs import find_files
from waldvision.parallel.remote import spread
from waldvision.proposals import selective_search


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option("--mode", type=click.Choice(["fast", "quality"]), default="fast", show_default=True)
@click.option("--top", type=click.IntRange(min=1), help="Keep only the first boxes.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@threads_option
@scheduler_option
def propose(
    paths: Sequence[Path], top: int | None, executor: Executor | None, **options: Any
) -> int:
    """Print a JSON line for each image, with boxes that may be objects, best first.

    A file that cannot be read is reported, the rest go on, and the exit status is 1.
    """
    failures = Failures()
    files, jobs = tee(path for path, _ in find_files(paths, None, failures))
    for boxes, path in zip(
        spread(partial(_boxes, top, options), jobs, executor), files, strict=True
    ):
        if isinstance(boxes, Exception):
            failures(boxes)
        else:
            click.echo(json.dumps({"file": str(path), "boxes": boxes}))
    return int(failures.count > 0)


def _boxes(top: int | None, options: Mapping[str, Any], path: Path) -> Any:
    try:
        return selective_search(path, **options)[:top].astype(int).tolist()
    except (OSError, ValueError) as error:
        return error

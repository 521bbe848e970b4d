"""``waldvision propose``."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from waldvision.cli.common import PATH, say, threads_option
from waldvision.cli.inputs import list_inputs
from waldvision.proposals import selective_search


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option("--mode", type=click.Choice(["fast", "quality"]), default="fast", show_default=True)
@click.option("--top", type=click.IntRange(min=1), help="Keep only the first boxes.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@threads_option
def propose(paths: Sequence[Path], top: int | None, **options: Any) -> int:
    """Print a JSON line for each image, with boxes that may be objects, best first.

    A file that cannot be read is reported, the rest go on, and the exit status is 1.
    """
    errors: list[Exception] = []

    def fail(error: Exception) -> None:
        say(error)
        errors.append(error)

    for entry in list_inputs(paths, None, fail):
        try:
            boxes = selective_search(entry.path, **options)[:top].astype(int).tolist()
        except (OSError, ValueError) as error:
            fail(error)
        else:
            click.echo(json.dumps({"file": str(entry.path), "boxes": boxes}))
    return int(bool(errors))

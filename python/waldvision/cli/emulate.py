"""``waldvision emulate``."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from waldvision.cli.common import PATH, load_model, quiet_option, scheduler_option, threads_option
from waldvision.cli.datasets import refuse_overwriting


@click.command()
@click.argument("images", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, help="The model file to write.")
@click.option("--teacher", metavar="MODEL", help="OpenCV's XML, or a model file.")
@click.option(
    "--program",
    metavar="COMMAND",
    help="Gets an image's path; prints left top right bottom on a line for each box.",
)
@click.option("--cache", type=PATH, help="Keeps the teacher's answers.  [default: OUTPUT.answers]")
@click.option("-l", "--label", help="The name of the objects.")
@click.option("--count-ratio", type=float, help="Give this many times the teacher's boxes.")
@click.option(
    "--jitter", type=float, help="1 if light and shape do not sway the teacher.  [default: 0]"
)
@click.option("--stages", type=int, help="The number of weak classifiers.")
@click.option("--miss-rate", type=float, help="Share of windows that early rejection may lose.")
@click.option("--seed", type=int, help="[default: 0]")
@threads_option
@scheduler_option
@quiet_option
def emulate(
    images: Sequence[Path],
    output: Path,
    teacher: str | None,
    program: str | None,
    cache: Path | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Train a fast imitation of a slow detector on unlabelled IMAGES, and print how they agree."""
    from waldvision.emulation.emulate import emulate
    from waldvision.emulation.teachers import Program

    if bool(teacher) == bool(program and program.strip()):
        raise click.UsageError("give either --teacher or --program")
    refuse_overwriting(output, None)
    detector = emulate(
        load_model(teacher) if teacher else Program(shlex.split(program or "")),
        images,
        cache=cache or output.with_name(f"{output.name}.answers"),
        progress=False if quiet else None,
        **{name: value for name, value in options.items() if value is not None},
    )
    detector.save(output)
    click.echo(json.dumps({"model": str(output), **detector.facts["info"]["emulation"]}, indent=2))

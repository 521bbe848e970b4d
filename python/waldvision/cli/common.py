"""What the commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from tqdm import tqdm

from waldvision.detect.detector import Detector, pretrained_names
from waldvision.runtime import set_num_threads

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)


def report_error(error: Exception | str) -> None:
    """Print one line, in which a file's name cannot pass for terminal commands."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        error = f"{error.filename}: {error.strerror}"
    tqdm.write(f"waldvision: {printable(str(error))}", sys.stderr)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def load_model(name: str) -> Detector:
    """A bundled model by its name, or else a model file."""
    if name in pretrained_names():
        return Detector.pretrained(name)
    if not Path(name).exists():
        bundled = ", ".join(pretrained_names())
        raise FileNotFoundError(f"{name} is neither a file nor a bundled model ({bundled})")
    return Detector.load(name)


def _use_threads(_: click.Context, __: click.Parameter, count: int | None) -> None:
    if count is not None:
        set_num_threads(count)


threads_option = click.option(
    "--threads",
    type=click.IntRange(min=1),
    callback=_use_threads,
    expose_value=False,
    help="Threads to use.  [default: every core]",
)
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")


def scan_options(command: F) -> F:
    """The options that go straight to ``Detector.detect``."""
    helps = {
        "--miss-rate": "Share of objects that early rejection may lose; higher is faster.",
        "--threshold": "Keep boxes that score above this.",
        "--scale-step": "Ratio of one size tried to the next.",
        "--max-size": "Largest object, by its shorter side in pixels.",
        "--min-size": "Smallest object, by its shorter side in pixels.",
    }
    for name, text in helps.items():
        command = click.option(name, type=float, help=text)(command)
    return command

"""What the commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

import waldvision
from waldvision import _core
from waldvision.detect.detector import Detector, pretrained_names
from waldvision.detect.finder import Finder
from waldvision.extras import needs_extra
from waldvision.runtime import set_num_threads

F = TypeVar("F", bound=Callable[..., Any])

INTERRUPTED = 130
PATH = click.Path(path_type=Path, readable=False)


def say(message: Exception | str) -> None:
    """Print one line on stderr, in which a file's name cannot pass for terminal commands."""
    if isinstance(message, OSError) and message.filename and message.strerror:
        message = f"{message.filename}: {message.strerror}"
    from tqdm import tqdm

    tqdm.write(f"waldvision: {printable(str(message))}", sys.stderr)


class Failures:
    """Reports errors that do not end the run, and counts them."""

    count = 0

    def __call__(self, error: Exception) -> None:
        say(error)
        self.count += 1


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def load_model(name: str) -> Finder:
    """A bundled model by its name, or else a model file."""
    if name in pretrained_names():
        return Detector.pretrained(name)
    if not Path(name).exists():
        bundled = ", ".join(pretrained_names())
        raise FileNotFoundError(f"{name} is neither a file nor a bundled model ({bundled})")
    return waldvision.load_model(name)


def _use_threads(_: click.Context, __: click.Parameter, count: int | None) -> None:
    if count is not None:
        set_num_threads(count)


def _connect(context: click.Context, _: click.Parameter, address: str | None) -> Any:
    if address is None:
        return None
    with needs_extra("dask", "--scheduler"):
        from distributed import Client
    connect: Any = Client
    try:
        client = context.with_resource(connect(address, set_as_default=False))
    except (OSError, ValueError) as error:
        raise OSError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    if not client.nthreads():
        say(f"waiting for the first worker of {address}")
    return client.get_executor()


scheduler_option = click.option(
    "--scheduler",
    "executor",
    metavar="ADDRESS",
    callback=_connect,
    help="Run on this Dask cluster, whose workers must see the same files.",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, _core.MAX_THREADS),
    callback=_use_threads,
    expose_value=False,
    help="Threads to use.  [default: every core]",
)
model_option = click.option(
    "-m", "--model", default="face", show_default=True, help="A file or a bundled name."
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

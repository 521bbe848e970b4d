"""What the commands share."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
from tqdm import tqdm

from waldvision import loading
from waldvision.data.dataset import Dataset, LabelChoice
from waldvision.data.files import check_writable
from waldvision.data.reading import FORMATS, read_dataset
from waldvision.detect.detector import Detector, pretrained_names
from waldvision.detect.finder import Finder
from waldvision.runtime import set_num_threads

F = TypeVar("F", bound=Callable[..., Any])

INTERRUPTED = 130
PATH = click.Path(path_type=Path, readable=False)


def say(message: Exception | str) -> None:
    """Print one line on stderr, in which a file's name cannot pass for terminal commands."""
    if isinstance(message, OSError) and message.filename and message.strerror:
        message = f"{message.filename}: {message.strerror}"
    tqdm.write(f"waldvision: {printable(str(message))}", sys.stderr)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def load_model(name: str) -> Finder:
    """A bundled model by its name, or else a model file."""
    if name in pretrained_names():
        return Detector.pretrained(name)
    if not Path(name).exists():
        bundled = ", ".join(pretrained_names())
        raise FileNotFoundError(f"{name} is neither a file nor a bundled model ({bundled})")
    return loading.load_model(name)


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


def dataset_options(command: F) -> F:
    """The options that pick from a data set, and ``--report``."""
    label = "A class; repeat for more. NEW=a,b merges classes.  [default: all]"
    options = [
        click.option("-l", "--label", "labels", multiple=True, help=label),
        click.option("--split", multiple=True, help="Such as train, val or test; repeat for more."),
        click.option(
            "--format", "form", type=click.Choice(FORMATS), help="If a folder has several."
        ),
        click.option("--vec-width", type=int, help="Of the samples in a .vec file, unless square."),
        click.option("--report", type=PATH, help="Write an HTML page with curves and mistakes."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def parse_labels(labels: Sequence[str]) -> LabelChoice:
    if not any("=" in label[1:] for label in labels):
        return labels[0] if len(labels) == 1 else list(labels) or None
    parts = (label.partition("=") for label in labels)
    return {name: members.split(",") if members else [name] for name, _, members in parts}


def read_data(
    paths: Sequence[Path],
    split: Sequence[str],
    form: str | None,
    vec_width: int | None,
    quiet: bool,
) -> Dataset:
    parts = [read_dataset(path, split or None, format=form, vec_width=vec_width) for path in paths]
    data = sum(parts[1:], parts[0])
    if not quiet:
        say(repr(data).strip("<>"))
    return data


def refuse_overwriting(model: Path | None, report: Path | None) -> None:
    """Fail now if an output cannot be written, or would replace labels, an image or the like."""
    if model and model.is_file() and model.stat().st_size:
        with model.open("rb") as file:
            if b"waldvision" not in file.read(64):
                raise FileExistsError(
                    f"--output {model} exists and is no model; choose another name"
                )
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report {report} must end in .html")
    for path in filter(None, (model, report)):
        check_writable(path)

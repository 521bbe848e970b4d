"""What the commands that read labelled images share."""

from collections.abc import Sequence
from pathlib import Path

import click

from waldvision.cli.common import PATH, F, say
from waldvision.data.dataset import Dataset, LabelChoice
from waldvision.data.files import check_writable
from waldvision.data.reading import FORMATS, read_dataset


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

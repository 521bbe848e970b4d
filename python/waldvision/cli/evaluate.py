"""``waldvision evaluate``."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from waldvision.cli.common import (
    PATH,
    load_model,
    model_option,
    quiet_option,
    say,
    scan_options,
    scheduler_option,
    threads_option,
)
from waldvision.cli.datasets import dataset_options, parse_labels, read_data, refuse_overwriting
from waldvision.detect import evaluation
from waldvision.detect.report import write_report


@click.command()
@click.argument("data", nargs=-1, required=True, type=PATH)
@model_option
@dataset_options
@click.option("--overlap", default=0.5, show_default=True, help="From which a box is correct.")
@scan_options
@threads_option
@scheduler_option
@quiet_option
def evaluate(
    data: Sequence[Path],
    model: str,
    labels: Sequence[str],
    split: Sequence[str],
    form: str | None,
    vec_width: int | None,
    report: Path | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Measure a model on labelled images, and print the figures as JSON.

    Without --split, the test split is used if there is one, and else the validation split.
    """
    refuse_overwriting(None, report)
    detector, dataset = load_model(model), read_data(data, split, form, vec_width, quiet)
    for name in () if split else ("test", "val"):
        chosen = [sample for sample in dataset if sample.split == name]
        if chosen:
            if len(chosen) < len(dataset):
                say(f"evaluating the {name} split: {len(chosen)} of {len(dataset)} images")
            dataset = dataset.subset(chosen)
            break
    result = evaluation.evaluate(
        detector, dataset, label=parse_labels(labels), progress=False if quiet else None, **options
    )
    classes = {label: own.summary() for label, own in result.classes.items()}
    click.echo(json.dumps({**result.summary(), "classes": classes}, indent=2))
    if report:
        write_report(
            report,
            detector,
            result,
            dataset,
            title=f"{Path(model).name} on {data[0].resolve().name}",
        )

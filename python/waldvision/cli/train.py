"""``waldvision train``."""

import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import waldvision
from waldvision.cli.common import (
    INTERRUPTED,
    PATH,
    quiet_option,
    say,
    scheduler_option,
    threads_option,
)
from waldvision.cli.datasets import dataset_options, parse_labels, read_data, refuse_overwriting
from waldvision.detect.train import is_unfinished, train_detector


def _window(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    width, _x, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise click.BadParameter(f"write it like 32x24, not {text!r}")
    return int(width), int(height)


@click.command()
@click.argument("data", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, help="The model file to write.")
@dataset_options
@click.option(
    "--method",
    type=click.Choice(["waldboost", "structured", "binary"]),
    default="waldboost",
    show_default=True,
    help="The last two train a localizer, for objects that bend or turn.",
)
@click.option("--backgrounds", multiple=True, type=PATH, help="Images without any of the objects.")
@click.option("--window", callback=_window, metavar="WxH", help="Pixels that the model looks at.")
@click.option("--min-size", type=float, help="Smallest object, by its shorter side in pixels.")
@click.option("--max-size", type=float, help="Largest object, by its shorter side in pixels.")
@click.option("--mirror/--no-mirror", default=None, help="A mirrored object is still one.")
@click.option("--rotate/--no-rotate", default=None, help="So is one turned by right angles.")
@click.option("--color/--no-color", default=None, help="Use chroma as well as brightness.")
@click.option("--jitter", type=float, help="Scales the changes of shape and light.  [default: 1]")
@click.option("--stages", type=int, help="The number of weak classifiers.")
@click.option("--miss-rate", type=float, help="Share of windows that early rejection may lose.")
@click.option("--words", type=int, help="Of a localizer's vocabulary.  [default: 1024]")
@click.option("--levels", type=int, help="Of a localizer's spatial pyramid.")
@click.option("--kernel", type=click.Choice(["linear", "intersection"]), help="Of a localizer.")
@click.option("-C", "C", type=float, help="A localizer's cost of errors.")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--resume", is_flag=True, default=None, help="Go on from OUTPUT.checkpoint.")
@threads_option
@scheduler_option
@quiet_option
def train(
    data: Sequence[Path],
    output: Path,
    method: str,
    labels: Sequence[str],
    split: Sequence[str],
    form: str | None,
    vec_width: int | None,
    report: Path | None,
    quiet: bool,
    **options: Any,
) -> int:
    """Train a detector on labelled images, and print how it does on held-out ones.

    DATA is a file or folder in any supported format. Settings that are not given are chosen from
    it. A test split is not touched. With WaldBoost, Ctrl-C writes the model so far.
    """
    refuse_overwriting(output, report)
    given = {name: value for name, value in options.items() if value is not None}
    trainer = train_detector if method == "waldboost" else waldvision.train_localizer
    if unknown := given.keys() - inspect.signature(trainer).parameters.keys():
        raise click.UsageError(
            f"--{min(unknown).replace('_', '-')} does not apply to --method {method}"
        )
    dataset = read_data(data, split, form, vec_width, quiet)
    given |= {"report": report, "progress": False if quiet else None}
    if method != "waldboost":
        given["objective"] = method
        localizer = waldvision.train_localizer(dataset, parse_labels(labels), **given)
        localizer.save(output)
        return _print_result(output, localizer.facts)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    detector = train_detector(
        dataset,
        parse_labels(labels),
        checkpoint=checkpoint,
        **given,
    )
    detector.save(output)
    if is_unfinished(detector):
        say(f"wrote the model so far to {output}; add --resume to finish it")
        return INTERRUPTED
    checkpoint.unlink(missing_ok=True)
    facts = detector.facts
    for entry in facts["classes"] if not quiet else ():
        record = facts["info"]["training"][entry["label"]]
        say(_describe(entry, record, facts["color"]))
    return _print_result(output, facts)


def _print_result(output: Path, facts: dict[str, Any]) -> int:
    click.echo(json.dumps({"model": str(output), "held_out": facts["info"]["held_out"]}, indent=2))
    return 0


def _describe(entry: dict[str, Any], record: dict[str, Any], color: bool) -> str:
    jitter, largest = record["jitter"], entry["max_size"]
    traits = [
        f"{record['objects']} objects and {record['held_out_objects']} held out",
        "{}x{} {} window".format(*entry["window"], "colour" if color else "grey"),
        f"sizes from {entry['min_size']:.0f}" + (f" to {largest:.0f}" if largest else ""),
        *(["mirrored"] if jitter["mirror"] else []),
        *(["rotated"] if jitter["orientations"] > 1 else []),
        f"{entry['stages']} stages ({record['stopped']})",
    ]
    return f"{entry['label']}: {', '.join(traits)}"

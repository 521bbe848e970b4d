"""``waldvision info``."""

import json

import click

from waldvision import __version__, num_threads, simd_level
from waldvision.cli.common import load_model
from waldvision.detect.detector import pretrained_names


@click.command()
@click.argument("model", required=False)
def info(model: str | None) -> None:
    """Show the version, vector level and threads, or the facts of MODEL, as JSON.

    MODEL is a file or the name of a bundled model.
    """
    if model is None:
        facts = {
            "version": __version__,
            "simd_level": simd_level(),
            "threads": num_threads(),
            "models": pretrained_names(),
        }
    else:
        facts = load_model(model).facts
    click.echo(json.dumps(facts, indent=2))

"""The ``waldvision`` command. Data goes to stdout; progress and errors go to stderr."""

import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from waldvision import __version__
from waldvision.cli.common import INTERRUPTED, say
from waldvision.cli.detect import detect
from waldvision.cli.emulate import emulate
from waldvision.cli.evaluate import evaluate
from waldvision.cli.info import info
from waldvision.cli.match import match
from waldvision.cli.propose import propose
from waldvision.cli.track import track
from waldvision.cli.train import train


@click.group(
    commands=[detect, emulate, evaluate, info, match, propose, track, train],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="waldvision")
def commands() -> None:
    """Computer vision under a time budget."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        sys.exit(_run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    try:
        return commands.main(arguments, "waldvision", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        say(error.format_message())
        return error.exit_code
    except click.Abort:
        return INTERRUPTED
    except (ImportError, OSError, ValueError) as error:
        say(error)
        return 1

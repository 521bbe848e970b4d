"""The ``waldvision`` command. Data goes to stdout; progress and errors go to stderr."""

import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from waldvision import __version__
from waldvision.cli.common import report_error
from waldvision.cli.detect import detect
from waldvision.cli.info import info

_INTERRUPTED = 130


@click.group(commands=[detect, info], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="waldvision")
def commands() -> None:
    """Computer vision under a time budget."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    sys.exit(_run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    try:
        return commands.main(arguments, "waldvision", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        report_error(error.format_message())
        return error.exit_code
    except click.Abort:
        return _INTERRUPTED
    except (OSError, ValueError) as error:
        report_error(error)
        return 1

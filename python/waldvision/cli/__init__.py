"""The ``waldvision`` command. Data goes to stdout; progress and errors go to stderr."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from waldvision import __version__
from waldvision.cli.common import INTERRUPTED, say

_COMMANDS = ["detect", "emulate", "evaluate", "info", "match", "propose", "track", "train"]


class _LazyGroup(click.Group):
    """Imports only the command that is run, since start-up is most of a small job."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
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
    except MemoryError as error:
        say(f"not enough memory. {error}".strip())
        return 1

"""The `thermwatch` command."""

import importlib
import logging
import pkgutil
import sys
from collections.abc import Sequence

import click

from ..common.errors import InputError, ThermwatchError
from ..common.passwords import holds_password, scrubbed
from . import commands


class _Commands(click.Group):
    """Each module in commands/ gives one `command`, and is imported only when needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="thermwatch")
def thermwatch() -> None:
    """Watch a thermal camera for ships, aircraft and hot hulls, and alert over a serial port."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit code. A user's mistake is one message, never a traceback."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("thermwatch").setLevel(logging.INFO)
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return int(thermwatch.main(arguments, "thermwatch", standalone_mode=False) or 0)
    except click.ClickException as error:
        message, code = _usage_message(error, arguments), error.exit_code
    except ThermwatchError as error:
        message, code = str(error), error.exit_code
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        code = InputError.exit_code if error.filename else 1
    except click.Abort:
        message, code = "Interrupted.", 1
    print(scrubbed(message, arguments), file=sys.stderr)
    return code


def _usage_message(error: click.ClickException, arguments: Sequence[str]) -> str:
    """The shell splits an unquoted password at its spaces, and click would show the pieces."""
    message, secret = error.format_message(), [at for at, argument in enumerate(arguments) if holds_password(argument)]
    if secret and ("extra argument" in message or (isinstance(error, click.NoSuchOption) and secret[1:])):
        return "There are too many arguments. If the address has a space in it, put it in single quotes."
    return message

"""The `watermark-lab` command group."""

from __future__ import annotations

import errno
import importlib
import warnings
from typing import Any

import click

from watermark_lab.errors import InputError, describe
from watermark_lab.terminal import printable

# The command NAME is `command` in cli/NAME.py, imported only when it is called.
COMMANDS = {
    "detect": "Find visible watermarks.",
    "threshold": "Choose detect's threshold on your own pictures.",
    "review": "Show a sample of detect's results by score.",
    "remove": "Remove visible watermarks.",
    "stamp": "Put a logo or text on pictures.",
    "audit": "Measure how easily your own mark is removed.",
    "emboss": "Emboss a code on a mesh for 3D printing.",
    "read": "Read embossed codes from photos of prints.",
    "app": "Use the tools in a local web page.",
    "report": "Tabulate the results of a sweep.",
    "evaluate": "Score any method's restored pictures.",
    "dataset": "Write a dataset of marked photos.",
    "export": "Write a model as ONNX.",
}


class WrongCall(click.ClickException):
    """A mistake that stops the whole command, shown as one line."""

    exit_code = 2


class LazyGroup(click.Group):
    """Lists the commands without importing them, and keeps users' mistakes out of tracebacks."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__package__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # as in `| head`, which click ends quietly
            raise WrongCall(printable(describe(error))) from error
        except click.UsageError as error:  # which may quote a file's name that the shell put in
            lines = error.format_message().expandtabs().split("\n")
            raise click.UsageError("\n".join(map(printable, lines)), error.ctx) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="watermark-lab")
def main() -> None:
    """Detect, remove, stamp and audit visible watermarks; emboss and read codes on 3D prints.

    Exit status: 0 when every input was handled, 1 when one failed, 2 for a wrong call.
    """
    # Pillow warns of oddities that change nothing, without naming the file.
    warnings.filterwarnings("ignore", module="PIL")

"""The `textflow` command. Each subcommand is a module here, with a `command`."""

import io
import sys
from importlib import import_module
from tempfile import NamedTemporaryFile
from typing import Any

import click

from textflow_kit.errors import TextflowError

COMMANDS = ["parse", "ask", "run", "report", "generate", "audit", "textualize", "notebooks"]


class Commands(click.Group):
    """Imports a subcommand when it is needed, and turns its failure into one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (TextflowError, OSError) as error:
            raise click.ClickException(f"{error}{_save_marked_picture(error)}") from error


def _save_marked_picture(error: Exception) -> str:
    """A refused picture comes with its doubtful places marked, which a terminal cannot show."""
    if not hasattr(error, "marked"):
        return ""
    with NamedTemporaryFile(prefix="doubts-", suffix=".png", delete=False) as file:
        error.marked.save(file, "PNG")
    return f"\n\nThe doubtful places are numbered in {file.name}"


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="textflow-kit")
def main() -> None:
    """Ask language models about flowcharts, and measure what graph tools buy them."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # pipes on Windows are not

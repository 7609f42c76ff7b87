"""The `foldstack` command. Each command imports what it needs, so that `--help` is quick."""

import sys

import typer

from app.cli import service
from ensemble_core.errors import FoldstackError

cli = typer.Typer(
    help="Bagged, blended and stacked ensembles on tabular data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command(rich_help_panel="Run the service")(service.serve)
cli.command(rich_help_panel="Run the service")(service.worker)


def main() -> None:
    try:
        cli()
    except (FoldstackError, OSError) as error:
        sys.exit(str(error))

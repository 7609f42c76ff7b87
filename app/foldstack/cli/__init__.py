"""The `foldstack` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from typing import Any

import typer

from ensemble_core.errors import FoldstackError
from foldstack.cli import managing, monitor, records, scoring, service, training
from foldstack.cli.errors import exit_code, in_command_terms

cli = typer.Typer(
    help="Bagged, blended and stacked ensembles on tabular data.",
    epilog="All but the first group use the service at FOLDSTACK_URL (by default on this "
    "machine, at port 8000), with FOLDSTACK_API_KEY if it needs one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
PANELS: dict[str, list[Any]] = {
    "Run the service": [service.serve, service.worker, service.backup, service.restore],
    "Train": [training.train, training.retrain, training.watch, training.cancel],
    "Use a model": [scoring.predict, scoring.evaluate, scoring.effects, records.promote],
    "List and inspect": [
        records.models,
        records.jobs,
        records.datasets,
        records.inspect,
        managing.schema,
    ],
    "Watch and improve a model": [
        monitor.monitor,
        monitor.outcomes,
        monitor.outcomes_dataset,
        monitor.combine,
        monitor.compare,
    ],
    "Move and tidy": [managing.download, managing.import_, managing.delete],
    "Keys": [managing.create_key, records.keys],
}
for panel, commands in PANELS.items():
    for command in commands:
        name = command.__name__.rstrip("_").replace("_", "-")
        cli.command(name, rich_help_panel=panel)(command)


def main() -> None:
    try:
        cli()
    except (FoldstackError, OSError) as error:
        from foldstack.client.progress import printable

        print(printable(in_command_terms(str(error))), file=sys.stderr)
        sys.exit(exit_code(error))

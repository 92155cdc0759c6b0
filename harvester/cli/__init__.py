"""The command line: a file for each verb, which parses, calls the library and prints.

Verbs import the library when they run, so that `harvester --help` stays quick.
"""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from harvester.cli.database import database
from harvester.cli.output import guarded
from harvester.cli.sites import sites
from harvester.cli.users import users
from harvester.errors import UsageError
from harvester.packages import own_packages
from harvester.version import VERSION

_VERBS = (
    "preview",
    "crawl",
    "runs",
    "changes",
    "ls",
    "cat",
    "history",
    "why",
    "diff",
    "serve",
    "qa",
    "snapshot",
    "export",
    "exhibit",
    "import_",
    "search",
    "extract",
    "index",
    "status",
    "noise",
    "sitemap",
    "report",
    "feed",
    "metrics",
    "seal",
    "verify",
    "repair",
    "replicate",
    "restore",
    "redact",
    "hold",
    "prune",
    "rebuild",
    "worker",
)

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _verb in _VERBS:
    app.command(_verb.rstrip("_"))(getattr(import_module(f"harvester.cli.{_verb}"), _verb))
app.add_typer(database, name="database")
app.add_typer(sites, name="sites")
app.add_typer(users, name="users")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Archive a website incrementally, and get it back as it stood at any time."""
    if context.invoked_subcommand is None:
        print(f"harvester {VERSION}" if version else context.get_help())
        raise typer.Exit(0 if version else UsageError.status)


@own_packages()
def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""

    def dispatch() -> int:
        try:
            return int(app(list(arguments), prog_name="harvester", standalone_mode=False) or 0)
        except Exception as error:
            # Typer does not export the class of its usage errors.
            if hasattr(error, "format_message"):
                raise UsageError(f"{error.format_message()} (see --help)") from None
            raise

    return guarded(dispatch)


def main() -> None:
    # Collecting while modules load, and once more at the exit, would take a tenth of a short command's time.
    gc.set_threshold(250_000, 10, 100)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)

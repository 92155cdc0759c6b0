"""Starts the console, and with `--manage` its schedule."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from harvester.arguments import checking
from harvester.config.folder import read_folder
from harvester.config.values import memento_pattern
from harvester.console.access import Access
from harvester.console.app import Console
from harvester.errors import UsageError
from harvester.sites.accounts import Accounts
from harvester.sites.layout import SitesLayout
from harvester.sites.scheduler import Scheduler
from harvester.web.options import Options
from harvester.web.server import closing_before_sigterm, listening, run


def serve(
    folder: SitesLayout,
    options: Options,
    access: Access,
    ready: Callable[[str, Options], None],
    warn: Callable[[str], None],
) -> None:
    read_folder(folder.root)
    with checking("--memento must be"):
        options = replace(options, memento=options.memento and memento_pattern(options.memento))
    if access.manage:
        if options.token or options.no_token:
            raise UsageError("with --manage people sign in to accounts, so it takes no --token-file or --no-token")
        if not Accounts(folder).all():
            raise UsageError(f"nobody could sign in; first run: harvester users add NAME --role admin -a {folder.root}")
    options = replace(options, no_token=options.no_token or access.manage).checked()
    with closing_before_sigterm(), listening(options.host, options.port) as listener, ExitStack() as stack:
        scheduler = Scheduler(folder, warn) if access.manage else None
        if scheduler:
            stack.enter_context(scheduler.running())
        console = Console(folder, options, access, scheduler, warn)
        run(console, console.close, listener, options, ready)

import sys
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harvester.cli.bars import counting_bar
from harvester.cli.options import ArchiveOption, Categories, From, Json, Overwrite, RangeEnd, open_archive, read_status
from harvester.cli.output import emit, reader_may_leave, say, warn, warn_each
from harvester.errors import Exit, UsageError
from harvester.reports.wording import counted

if TYPE_CHECKING:
    from harvester.research import Corpus


def _many(flag: str, metavar: str, about: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=about)


def extract(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Other people's WARC files, in place of an archive.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="What stood at this time. Default: latest.")] = None,
    start: From = None,
    to: RangeEnd = None,
    changes_only: Annotated[bool, typer.Option("--changes-only", help="Leave out what stood at its start.")] = False,
    urls: Annotated[list[str] | None, _many("--url", "PATTERN", "A URL, or a pattern such as /news/*.")] = None,
    domains: Annotated[list[str] | None, _many("--domain", "NAME", "A host, with its subdomains.")] = None,
    mimes: Annotated[list[str] | None, _many("--mime", "TYPE", "Such as text/html or image/*.")] = None,
    categories: Categories = None,
    statuses: Annotated[list[int] | None, _many("--status", "N", "Default: 2xx and redirects.")] = None,
    enrich: Annotated[
        list[str] | None,
        _many(
            "--enrich",
            "NAMES",
            "Of text, title, content, links, scripts, metadata, jsonld, language, headers; or MODULE:FUNCTION.",
        ),
    ] = None,
    css: Annotated[list[str] | None, _many("--css", "NAME=SELECTOR", "A field with those elements' text.")] = None,
    xpath: Annotated[list[str] | None, _many("--xpath", "NAME=PATH", "A field with what the path gives.")] = None,
    unrendered: Annotated[bool, typer.Option("--unrendered", help="Read pages as sent, not as rendered.")] = False,
    cdx: Annotated[list[Path] | None, _many("--cdx", "FILE", "The FILES' index. Default: the one beside them.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Ends in .jsonl, .csv or .parquet.")
    ] = None,
    form: Annotated[str | None, typer.Option("--format", metavar="NAME", help="jsonl, csv or parquet.")] = None,
    overwrite: Overwrite = False,
    engine: Annotated[str, typer.Option(metavar="NAME", help="local or spark.")] = "local",
    master: Annotated[str | None, typer.Option(metavar="URL", help="Spark's master. Default: local mode.")] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Local processes. Default: all cores.")] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Neither use nor keep cached results.")] = False,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Write a corpus, a row for each version: JSON Lines on standard output, or a file."""
    from harvester.research import from_warcs

    if at and (start or to or changes_only):
        raise UsageError("give either --at, or --from and --to")
    if changes_only and not start:
        raise UsageError("only a range has changes; give its start with --from")
    if (files or cdx) and archive:
        raise UsageError("give either WARC files or --archive")
    if json and not output and form not in (None, "jsonl"):
        raise UsageError("with --json, another format needs --output")
    problems: list[str] = []
    opened = open_archive(archive)
    corpus = from_warcs(files or (), cdx or (), warn=problems.append) if files or cdx else opened.corpus()
    corpus = corpus.between(start, to, changes_only=changes_only) if start or to else corpus.at(at)
    corpus = corpus.select(
        url=urls or (), domain=domains or (), mime=mimes or (), status=statuses or (), category=categories or ()
    )
    corpus = _enriched(corpus.unrendered() if unrendered else corpus, enrich or [], css or [], xpath or [])
    corpus = corpus.using(engine, workers=workers, master=master, cache=not no_cache)
    written, has_bar = None, sys.stderr.isatty() and (output or not sys.stdout.isatty())
    with reader_may_leave(), counting_bar("extracting") if has_bar else nullcontext() as progress:
        written = corpus.write(output, form, overwrite=overwrite, progress=progress)
    for problem in problems:
        warn(problem)
    if written is None:
        return Exit.DONE
    warn_each(written.first_errors, "an error in the row of", written.errors)
    if output and json:
        emit([{"path": str(output), "rows": written.rows, "errors": written.errors}])
    elif output:
        say(f"Wrote {counted(written.rows, 'row')} to {output}")
    elif not written.rows:
        warn("no version matches")
    return read_status(opened) or (Exit.PARTIAL if written.errors or problems else Exit.DONE)


def _enriched(corpus: "Corpus", names: list[str], css: list[str], xpath: list[str]) -> "Corpus":
    from harvester import research

    for name in filter(None, (name.strip() for each in names for name in each.split(","))):
        corpus = corpus.enrich(_users_own(name) if ":" in name else name)
    for make, given in ((research.css, css), (research.xpath, xpath)):
        for each in given:
            name, _, expression = each.partition("=")
            if not (name.isidentifier() and expression):
                raise UsageError(f'"{each}" needs the name of its field first, as in price=.price')
            corpus = corpus.enrich(make(name, expression))
    return corpus


def _users_own(name: str) -> Any:
    module, _, function = name.partition(":")
    sys.path.append(str(Path.cwd()))
    try:
        return getattr(import_module(module.removesuffix(".py")), function)
    except Exception as error:  # The user's module can raise anything.
        raise UsageError(f'cannot load "{name}": {type(error).__name__}: {error}') from None

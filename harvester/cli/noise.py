from typing import Annotated

import typer

from harvester.cli.options import ArchiveOption, Json, open_archive, read_status
from harvester.cli.output import emit, say, table
from harvester.reports.wording import counted


def noise(
    css: Annotated[str | None, typer.Option(metavar="SELECTOR", help="Try ignoring these elements.")] = None,
    xpath: Annotated[str | None, typer.Option(metavar="PATH", help="Try ignoring these nodes or attributes.")] = None,
    pattern: Annotated[str | None, typer.Option(metavar="REGEX", help="Try ignoring this in a body's source.")] = None,
    urls: Annotated[list[str] | None, typer.Option("--url", metavar="PATTERN", help="Only on these URLs.")] = None,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """List the noise rules, or try a new one on the held captures. It changes nothing."""
    from harvester.config.file import to_toml

    opened = open_archive(archive)
    rule = {
        name: value for name, value in {"urls": urls, "css": css, "xpath": xpath, "pattern": pattern}.items() if value
    }
    rows = list(opened.try_noise(css=css, xpath=xpath, pattern=pattern, urls=urls or ())) if rule else []
    if json:
        emit(rows if rule else opened.noise_rules())
    elif not rule:
        table(
            ("SOURCE", "RULE"), (list(each.values()) for each in opened.noise_rules()), "only the built-in rules apply"
        )
    else:
        cells = ((e.matches, f"{e.share:.1%}", f"{e.changes_silenced} of {e.changes}", e.url, e.example) for e in rows)
        table((">MATCHES", ">IGNORED", ">SILENCED", "URL", "EXAMPLE"), cells, "the rule matches nothing that is held")
    if rows and not json:
        silenced = counted(sum(each.changes_silenced for each in rows), "past change")
        say()
        say(f"It touches {counted(len(rows), 'URL')}, and would have silenced {silenced}.")
        say(f"To use it, add this at the end of {opened.path / 'harvester.toml'}:")
        for line in ("", "[[noise]]", *(f"{name} = {to_toml(value)}" for name, value in rule.items())):
            say(line)
    return read_status(opened)

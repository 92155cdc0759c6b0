import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harvester.cli.options import ArchiveOption, From, Json, To, no_change, open_archive, read_status
from harvester.cli.output import emit, plain, reader_may_leave, say, warn
from harvester.reports.wording import counted

if TYPE_CHECKING:
    from harvester.reports.diff import Difference
    from harvester.reports.words import Passage

_MARKS = {"same": "{}", "removed": "[-{}-]", "became": "", "added": "{{+{}+}}", "title": "{}", "part": "{}:"}
_COLOURS = {
    "same": "{}",
    "removed": "\x1b[9;31m{}\x1b[0m",
    "became": "\x1b[2m{}\x1b[0m",
    "added": "\x1b[4;32m{}\x1b[0m",
    "title": "\x1b[1m{}\x1b[0m",
    "part": "\x1b[2m{}:\x1b[0m",
}
_SHOWN_LINES = 12


def diff(
    url: Annotated[str | None, typer.Argument(help="One page. Default: the whole site.")] = None,
    start: From = None,
    to: To = "latest",
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a self-contained HTML file instead.")] = None,
    archive: ArchiveOption = None,
    json: Json = False,
) -> int:
    """Show what differs between two times, word by word.

    Without --from, it compares with the end of the run before the one that --to falls in.
    """
    from harvester.reports.folding import folded

    opened = open_archive(archive)
    differences = opened.diff(url, start, to, html=html)
    if json:
        emit(differences)
    elif html:
        say(f"Wrote {counted(len(differences), 'difference')} to {html}")
    else:
        styles = _COLOURS if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else _MARKS
        with reader_may_leave():
            if not [_print(each, others, styles, whole=bool(url)) for each, others in folded(differences)]:
                warn(no_change(opened, "nothing differs"))
    return read_status(opened)


def _print(difference: "Difference", others: list[str], styles: dict[str, str], *, whole: bool) -> bool:
    from harvester.reports.folding import by_part, reference_changes, title

    print(
        styles["title"].format(plain(title(difference))) + (f", and the same on {len(others):,} more" if others else "")
    )
    lines = [plain(f"({difference.note})")] if difference.note else []
    for name, passages in by_part(difference):
        lines += [styles["part"].format(name)] * bool(name)
        text = "\n\n".join(_styled(passage, styles) for passage in passages)
        lines += ["  " * bool(name) + line for line in text.split("\n")]
    if not whole and difference.kind in ("added", "deleted") and len(lines) > _SHOWN_LINES:
        lines[_SHOWN_LINES:] = [f"... and {len(lines) - _SHOWN_LINES:,} more lines; give the URL to see them"]
    lines += [plain(f"{label}: {url}") for label, urls in reference_changes(difference) for url in urls]
    print("".join(f"    {line}".rstrip() + "\n" for line in lines))
    return True


def _styled(passage: "Passage", styles: dict[str, str]) -> str:
    from harvester.reports.words import marked

    spans = ((styles[op], text.split("\n")) for op, text in marked(passage))
    return "".join("\n".join(style.format(plain(line)) for line in lines) for style, lines in spans)

"""The frame of a self-contained HTML report. It has no script and loads nothing."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from harvester.files import new_output

_STYLE = """
:root{color-scheme:light dark;--line:#8884;--dim:#777}
body{font:16px/1.55 system-ui,sans-serif;max-width:56rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}
h1{font-size:1.6rem;margin-bottom:0}h2{font-size:1.02rem;margin:0}h3{margin:.8rem 0 0}
section{border-top:1px solid var(--line);margin-top:1.2rem;padding-top:.8rem}
p.text{white-space:pre-line;margin:.6rem 0;padding-left:.8rem;border-left:3px solid var(--line)}
ins{background:#2ea04340;text-decoration:underline}del{background:#f8514940}
.dim,summary{color:var(--dim);font-size:.9rem}ul{margin:.4rem 0;padding-left:1.2rem}
.tag{border:1px solid var(--line);border-radius:1rem;padding:.05rem .6rem;margin-right:.4rem;font-size:.8rem}
.alarm{background:#f8514930;padding:.5rem .8rem;border-radius:.4rem}
table{border-collapse:collapse;margin:1rem 0}td,th{padding:.2rem 1.4rem .2rem 0;text-align:left;vertical-align:top}
"""


def write_document(out: Path, title: str, parts: Iterable[str], *, replace: bool = False) -> None:
    """`parts` is HTML, in which the caller has escaped the site's text."""
    with new_output(out, replace=replace) as draft, draft.open("x", encoding="utf-8", errors="replace") as file:
        file.write(
            '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
            f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>\n"
        )
        file.writelines(parts)
        file.write("</html>\n")


def items(texts: Iterable[str]) -> str:
    listed = "".join(f"<li>{escape(text)}" for text in texts)
    return f"<ul>{listed}</ul>" if listed else ""

"""Whether a page's markup shows a visitor nothing yet. It stops at the first word, so an ordinary page costs little."""

import re
from collections.abc import Iterator

LOADING = (
    r"(?:loading|please wait|wird geladen|lädt|chargement|cargando|caricamento|carregando|laden|загрузка"
    r"|読み込み中|加载中)(?:[.!…\s]*|[\s,][^.…]{0,40}(?:\.\.\.|…)\s*)"
)
"""All of a placeholder's text: "Loading" or "Loading prices…", but not "Loading data". JavaScript reads it too."""

_LOADING = re.compile(LOADING, re.IGNORECASE)
_PIECE = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(script|style|noscript|title|svg|template(?![^>]*shadowroot))(?=[\s>]).*?(?:</\1\s*>|\Z)"
    rb"|(<(?:img|canvas|video|audio|iframe|frame|object|embed|input|textarea)\b[^>]*+)>?|<[a-z/!?][^>]*+>?|(<?[^<]++)",
    re.IGNORECASE | re.DOTALL,
)
_NO_CONTENT = re.compile(rb"""(?i)loader|loading(?!=)|spinner|splash|\bhidden|display:\s*none|width=["']?[01]\b""")
_SCRIPT = re.compile(rb"<script(?![^>]{0,200}json)", re.IGNORECASE)
_REFRESH = re.compile(rb"""(?<!<noscript>)<meta[^>]{0,500}http-equiv=["']?refresh""", re.IGNORECASE)
_MOST_AROUND_A_PLACEHOLDER = 200


def is_blank(html: bytes) -> bool:
    """It has scripts, and no text or picture but a "Loading"."""
    return all(map(_LOADING.fullmatch, _shown(html))) and _is_left_to_scripts(html)


def is_unfinished(html: bytes) -> bool:
    """It is blank, or has a "Loading" and little else than a heading or a menu."""
    length, has_placeholder = 0, False
    for piece in _shown(html):
        if (length := length + len(piece)) > _MOST_AROUND_A_PLACEHOLDER:
            return False
        has_placeholder |= bool(_LOADING.fullmatch(piece))
    return (has_placeholder or not length) and _is_left_to_scripts(html)


def _is_left_to_scripts(html: bytes) -> bool:
    return bool(_SCRIPT.search(html)) and not _REFRESH.search(html)


def _shown(html: bytes) -> Iterator[str]:
    for piece in _PIECE.finditer(html):
        if piece[2] and not _NO_CONTENT.search(piece[2]):
            yield "picture"
        elif piece[3] and not piece[3].isspace():
            text = piece[3][:1000].decode(errors="replace").replace("&hellip;", "…").replace("&nbsp;", " ")
            yield from filter(None, [text.lstrip("\ufeff").strip()])

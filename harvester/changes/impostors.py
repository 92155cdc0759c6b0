"""Answers with status 200 that are not the page: not-found pages, bot challenges, login walls, maintenance notices."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from harvester.changes.similarity import alike
from harvester.content.page import WORD, Page
from harvester.http.head import Head
from harvester.urls import origin_of, target_of

SAME = 0.8
_REPLACED = 0.3
_NOTICE_WORDS = 250
_SHELL_WORDS = 25

_CHALLENGE_TITLE = re.compile(
    rb"<title>\s*(?:just a moment\.\.\.|attention required! \||ddos-guard|making sure you(?:'|&#39;)re not a bot"
    rb"|vercel security checkpoint|sucuri website firewall|one moment, please\.\.\.|checking your browser\W*<"
    rb"|robot challenge screen)",
    re.IGNORECASE,
)
_NOTICES = {
    "a bot challenge": (
        r"captcha|(?:are|verify|verifying|prove)(?: that)? you(?: are|'re)? (?:a )?(?:human|robot)|not a robot"
        r"|checking your browser|checking if the site connection|unusual traffic|access denied"
        r"|request (?:was )?(?:blocked|rejected)"
    ),
    "a maintenance page": (
        r"(?:under|for|scheduled|undergoing|in) maintenance|maintenance mode|temporarily (?:unavailable|down|offline)"
        r"|be back (?:soon|shortly)|be right back|error establishing a database|wartungs(?:arbeiten|modus)"
        r"|en maintenance|en mantenimiento|in manutenzione|em manutenção|メンテナンス中|维护中|технические работы"
    ),
}
_NOT_FOUND = re.compile(
    r"\b404\b|not (?:be )?found|(?:not|n't|no longer) exists?|nicht gefunden|existiert nicht|introuvable"
    r"|n'existe (?:pas|plus)|no (?:se )?(?:ha )?encontr|no existe|non trovat|não encontrad|niet gevonden"
    r"|не найден|見つかりません|找不到|不存在",
    re.IGNORECASE,
)
_GATE = re.compile(
    r"(?:^|[/._=-])(?:log_?[io]n|sign[_-]?in|sso|oauth2?|auth(?:orize)?|maintenance|captcha|challenge)\b", re.IGNORECASE
)
_PASSWORD = "//input[translate(@type, 'PASWORD', 'pasword') = 'password']"


def is_known_challenge(head: Head, start: bytes) -> bool:
    """The products that say so outright. Cheap enough for every page."""
    return head.get("cf-mitigated") == "challenge" or bool(_CHALLENGE_TITLE.search(start))


def is_gate(status: int, url: str, location: str) -> bool:
    """Whether a page that was open now sends visitors away, for the time being, to log in or wait."""
    return status in (302, 303, 307) and bool(_GATE.search(location.partition("//")[2])) and not _GATE.search(url)


def telling_words(page: Page, url: str) -> list[str]:
    """The main text without what may be an echo of the URL, or the id of the request."""
    echo = set(WORD.findall(unquote(target_of(url)).casefold().replace("_", " ")))
    words = (part for word in page.words for part in word.split("_"))
    return [word for word in words if word not in echo and (len(word) < 6 or word.isalpha())]


def is_replaced(old: Page, new: Page) -> bool:
    """Whether a short text has taken the place of an unrelated one. Only such a page can be an impostor."""
    return len(new.words) <= _NOTICE_WORDS and bool(old.words) and alike(old.words, new.words) < _REPLACED


def notice_kind(old: Page, new: Page) -> str | None:
    """What a page that has replaced another says that it is."""
    if new.has(_PASSWORD) and not old.has(_PASSWORD):
        return "a login wall"
    said, before = (" ".join([page.title, *page.blocks]).casefold() for page in (new, old))
    for kind, wording in _NOTICES.items():
        if len(new.words) <= _NOTICE_WORDS // 3 and re.search(wording, said) and not re.search(wording, before):
            return kind
    return None


def says_not_found(page: Page) -> bool:
    return bool(_NOT_FOUND.search(f"{page.title} {page.heading}"))


def is_shell(page: Page) -> bool:
    """A single-page app sends the same nearly empty page for every URL, real or not."""
    return len(page.words) <= _SHELL_WORDS and page.has("//script") and not says_not_found(page) and not page.heading


def is_same(page: Page, url: str, other: Page, other_url: str) -> bool:
    """Each URL's words are dropped from both texts, since either may also be an ordinary word of the notice."""
    both = f"{url} {other_url}"
    words, others = telling_words(page, both), telling_words(other, both)
    return bool(words) and alike(words, others) >= SAME


def probe_for(url: str, nonsense: str) -> tuple[str, str]:
    """A URL like this one that cannot exist, and a key that URLs which the site treats alike have in common."""
    path, _, query = target_of(url).partition("?")
    if "=" in query:
        name = query.partition("=")[0]
        return f"{origin_of(url)}{path}?{name}={nonsense}", f"{origin_of(url)}{path}?{name}="
    segments: Sequence[str] = path.removesuffix("/").split("/")[1:] or [""]
    suffix = re.search(r"\.\w{1,5}$", segments[-1])
    ending = "/" if path.endswith("/") and path != "/" else suffix[0] if suffix else ""
    folder = "/".join(["", *segments[:-1], ""])
    section = f"/{segments[0]}/" if len(segments) > 1 else "/"
    return f"{origin_of(url)}{folder}{nonsense}{ending}", f"{origin_of(url)}{section}*{ending}"

"""Signs that an answer is not the page: not-found pages, bot challenges, login walls, maintenance notices.

Two answers count as the same only if their words are equal, apart from echoes of the URL and request ids. Mere
likeness would confuse real pages whose template outweighs their own text.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

from harvester.changes.similarity import shingles
from harvester.changes.versions import Version
from harvester.content.links import forwards_to
from harvester.content.page import WORD
from harvester.http.head import Head
from harvester.urls import origin_of, resolve, target_of

ADVICE = "if that is the real page, crawl once with --no-detect-impostors"
NOTICE_WORDS = 80
_LOST_SHINGLES = 15

_CHALLENGE_TITLE = re.compile(
    rb"<title>\s*(?:just a moment\.\.\.|attention required! \| cloudflare|ddos-guard|vercel security checkpoint"
    rb"|making sure you(?:'|&#39;)re not a bot!|one moment, please\.\.\.|checking your browser\W*"
    rb"|pardon our interruption|robot challenge screen|sucuri website firewall - [\w ]+)\s*</title",
    re.IGNORECASE,
)
_CHALLENGE = re.compile(
    r"(?:are|verify|verifying|prove)(?: that)? you(?: are|'re)? (?:a )?(?:human|robot)|not a robot|unusual traffic"
    r"|checking your browser|checking if the site connection"
    r"|request(?:ed url)? (?:was )?(?:blocked|rejected|unsuccessful)"
)
_SITE_DOWN = re.compile(
    r"(?:site|server|service|we)\b.{0,25}(?:(?:down for|under|undergoing|performing)(?: \w+)? maintenance"
    r"|temporarily (?:unavailable|down|offline))|maintenance mode|down for maintenance|error establishing a database"
    r"|wartungsmodus|site (?:est )?en maintenance"
)
# Words that a single real page may well use.
_NOTICE = re.compile(
    r"maintenance|captcha|access denied|be (?:right )?back|wartung|mantenimiento|manutenzione|manutenção"
    r"|メンテナンス|维护|технические работы"
)
_NOT_FOUND = re.compile(
    r"^\W*(?:error\W*)?404\b|^not found$|страница не найдена|ページが見つかりません|页面不存在"
    r"|^(?:\W*(?:this|the|that|requested|sorry|oops))*\W*(?:page|topic|article|document|file)\b"
    r"[^.]{0,30}(?:not (?:be )?found|(?:not|n't|no longer) exist)"
    r"|seite\b[^.]{0,30}(?:nicht gefunden|existiert nicht)|page\b[^.]{0,30}(?:introuvable|n'existe)"
    r"|página\b[^.]{0,30}(?:no encontrada|no existe|não encontrada)"
)
_CANNOT_FIND = re.compile(r"we (?:could|can) ?n[o ]?t (?:seem to )?find (?:the|that|this|what)")
_CLOCK = re.compile(r"(?:\b|T)\d\d?:\d\d:\d\d(?:\.\d+)?Z?\b")
_REFRESH = re.compile(rb"""<meta(?=[^<>]*equiv=["']?refresh)[^<>]*content=["']?([^"<>]*)""", re.IGNORECASE)
_SOON = re.compile(r"\s*1?[0-9](?![0-9])[\s.0-9]*[;,]?\s*(?:url\s*=)?(.*)", re.IGNORECASE)
_GATE = re.compile(
    r"(?:/|^|=)(?:wp-|users?[-_]|accounts?[-_])?"
    r"(?:log[_-]?[io]n|sign[_-]?in|sso|oauth2?|auth(?:orize)?|maintenance|captcha|challenge)(?:[/.?&;]|$)",
    re.IGNORECASE,
)
_ERROR_ADDRESS = re.compile(r"\b404\b|not.?found", re.IGNORECASE)
_PASSWORD = ".//input[translate(@type, 'PASWORD', 'pasword') = 'password']"


@dataclass(frozen=True, slots=True)
class PageSignature:
    """As much of an answer as it takes to compare it with others."""

    url: str
    words: Sequence[str] = ()
    """Of the main text, without request ids."""
    key: str = ""
    """Equal for answers that say the same, as far as their own URLs show."""
    heading: str = ""
    leads_to: str | None = None
    has_password: bool = False
    is_shell: bool = False
    """Nothing but a script, as a single-page app sends for every URL, real or not."""
    title: str = ""
    images: tuple[str, ...] = ()

    @property
    def says_not_found(self) -> bool:
        if self.leads_to:
            return bool(_ERROR_ADDRESS.search(self.leads_to))
        apologises = len(self.words) <= NOTICE_WORDS and _CANNOT_FIND.search(" ".join(self.words))
        return bool(apologises or _NOT_FOUND.search(self.heading) or _NOT_FOUND.search(self.title))

    @property
    def leads_to_a_gate(self) -> bool:
        return self.leads_to is not None and is_gate(self.url, self.leads_to)

    @property
    def is_worded_as_a_notice(self) -> bool:
        return (
            self.has_password or self.leads_to_a_gate or bool(self.certain_kind or _NOTICE.search(" ".join(self.words)))
        )

    @property
    def certain_kind(self) -> str | None:
        """What a short page is, if it leaves no doubt."""
        text = " ".join(self.words) if len(self.words) <= NOTICE_WORDS else ""
        if text and self.has_password:
            return "a login wall"
        return (
            "a bot challenge" if _CHALLENGE.search(text) else "a maintenance page" if _SITE_DOWN.search(text) else None
        )

    def same_as(self, other: "PageSignature") -> bool:
        """The words of both URLs are dropped from both texts, since either may also be a word of the notice."""
        if self.key == other.key or self.leads_to or other.leads_to:
            return self.key == other.key
        echoes = set(_words(unquote(f"{target_of(self.url)} {target_of(other.url)}")))
        ours, theirs = ([word for word in each.words if word not in echoes] for each in (self, other))
        return len(ours) >= 3 and ours == theirs and self.images == other.images


def redirect_signature(url: str, location: str) -> PageSignature:
    return PageSignature(url, key=f"-> {location.partition('?')[0]}", leads_to=location)


def signature_of(version: Version) -> PageSignature:
    url, page = version.url, version.page
    if page is None:
        words = _words(_without_echoes(version.quiet.text[:100_000], url)) if version.quiet else []
        return PageSignature(url, words, " ".join(words) or f"{len(version.body)} {hash(version.body)}")
    if len(page.words) <= NOTICE_WORDS and (target := forwards_to(url, page.source)):
        return redirect_signature(url, target)
    text = _without_echoes(" ".join(page.blocks), url)
    words, heading = _words(text), page.heading.casefold()
    images = tuple(source.partition("?")[0] for source in page.main.xpath(".//img/@src"))
    key = " ".join([*(words or page.main.xpath(".//a/@href")), *images])
    signature = PageSignature(
        url, words, key, heading, None, bool(page.main.xpath(_PASSWORD)), False, page.title.casefold(), images
    )
    is_bare = (
        len(words) <= 25 and not heading and not signature.says_not_found and not _NOT_FOUND.search(text.casefold())
    )
    return replace(signature, is_shell=is_bare and page.has("//*[self::script or self::iframe]"))


def _without_echoes(text: str, url: str) -> str:
    text = _CLOCK.sub(" ", text)
    for echo in (url, unquote(url), target_of(url), unquote(target_of(url))):
        text = text.replace(echo, " ") if len(echo) > 1 else text
    return text


def _words(text: str) -> list[str]:
    words = WORD.findall(text.casefold().replace("_", " "))
    return [word for word in words if len(word) < (10 if word.isdigit() else 6) or word.isalpha()]


def may_be_a_challenge(start: bytes) -> bool:
    """A cheap look at a small page's source, before it is parsed."""
    return bool(_CHALLENGE.search(start.decode("latin-1").lower()))


def share_lost(old: PageSignature, new: PageSignature) -> float:
    before = shingles(old.words)
    return len(before - shingles(new.words)) / len(before) if before else float(old.key != new.key)


def has_lost_its_text(old: PageSignature, new: PageSignature) -> bool:
    """An impostor has none of the page's own text, however much template the two share."""
    lost = share_lost(old, new)
    return lost >= 0.5 or lost * len(old.words) >= _LOST_SHINGLES


def has_a_challenge_title(start: bytes) -> bool:
    """The products that say so outright. Cheap enough for every page."""
    return bool(_CHALLENGE_TITLE.search(start))


def has_a_notice_word(text: str) -> bool:
    return bool(_NOTICE.search(text.casefold()))


def refreshes_to(url: str, head: Head, body: bytes) -> str | None:
    """Where a small page sends its visitor within 20 seconds, which may be to itself."""
    tag = _REFRESH.search(body)
    value = head.get("refresh") or (tag and html.unescape(tag[1].decode("latin-1")))
    match = _SOON.match(value or "")
    return resolve(url, match[1].strip("'\" ")) if match else None


def is_gate(url: str, location: str) -> bool:
    """Whether a page sends visitors away to log in or wait."""
    return bool(_GATE.search(location.partition("//")[2])) and not _GATE.search(url.partition("//")[2])


def probe_for(url: str, root: str, nonsense: str) -> tuple[str, str]:
    """A URL like this one that cannot exist, and a key that URLs which the site treats alike have in common."""
    path, _, query = target_of(url).partition("?")
    if "=" in query:
        name = query.partition("=")[0]
        return f"{origin_of(url)}{path}?{name}={nonsense}", f"{origin_of(url)}{path}?{name}="
    root = root if path.startswith(root) else "/"
    segments = path[len(root) :].removesuffix("/").split("/")
    suffix = re.search(r"\.\w{1,5}$", segments[-1])
    ending = "/" if path.endswith("/") and path != root else suffix[0] if suffix else ""
    # Only a section's name is kept: many sites find /item/123/title by its number, whatever the title.
    section = f"{segments[0]}/" if len(segments) > 1 and not re.search(r"\d", segments[0]) else ""
    return f"{origin_of(url)}{root}{section}{nonsense}{ending}", f"{origin_of(url)}{root}{section}*{ending}"


Gist = PageSignature
"""Its released name."""

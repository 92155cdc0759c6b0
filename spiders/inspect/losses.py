"""What an answer shows of being a server's trouble when it is laid beside the capture that it would replace."""

import re

from harvester.changes.impostors import NOTICE_WORDS, has_lost_its_text, share_lost, signature_of
from harvester.changes.versions import Version
from harvester.content.links import forwards_to
from harvester.content.page import WORD, Page
from harvester.urls import origin_of, resolve
from spiders.fetch.round_trips import is_same_page
from spiders.inspect.formats import begins_as_text, fits, has_records, kind_of, outline_of, prose_in
from spiders.inspect.signs import START, Sign, hints_at_trouble, tells_of_trouble

LARGEST_NOTICE = 4 * START
_LEAD = 200
_SHOWS_SOMETHING = (
    ".//*[self::img or self::video or self::audio or self::object or self::embed or self::svg or self::a]"
)
_SHOWS_IN_ITS_FRAME = ".//*[self::iframe or self::canvas or contains(@style, 'url(')][not(ancestor::noscript)]"
_ACTS = "//script | //iframe | //frame | //meta[translate(@http-equiv, 'REFSH', 'refsh') = 'refresh']"
_OPENS = re.compile(rb"<html[\s>]", re.IGNORECASE)
_CLOSES = re.compile(rb"</(?:html|body)\s*>", re.IGNORECASE)
_OPTIONAL_TAG = re.compile(rb"</?head>", re.IGNORECASE)
# With a letter or a long number in it, unlike a telephone number, an ISBN or a span of dates.
_REQUEST_ID = re.compile(
    r"\b(?=[\d.-]{0,40}(?:[a-f]|\d{15}))(?=(?:[a-f.-]{0,8}\d){8})[\da-f][\da-f.-]{13,}\b", re.IGNORECASE
)


def may_have_lost(new: Version) -> bool:
    """Whether the held capture is worth reading to find out."""
    if kind_of(new.head.mime) == "page":
        return _stops_short(new.body) or (new.page is not None and len(new.page.words) <= NOTICE_WORDS)
    return len(new.body) <= LARGEST_NOTICE or not fits(new.head.mime, new.body)


def loss_in(old: Version, new: Version) -> Sign | None:
    before, now = kind_of(old.head.mime), kind_of(new.head.mime)
    if old.page and new.page:
        return _of_a_page(old, new, old.page, new.page)
    is_text, is_short = begins_as_text(new.body), len(new.body) <= LARGEST_NOTICE
    # No server sends its trouble as a PDF or a video, but some send a picture.
    if before != now and is_short and (is_text or (before and now == "image")) and _is_unrelated(old, new):
        return Sign.OTHER_TYPE
    if not fits(new.head.mime or old.head.mime, new.body) and fits(old.head.mime, old.body):
        return Sign.MISFIT if before == now or _is_unrelated(old, new) else None
    if not (is_text and is_short and len(new.body) * 2 < len(old.body)):
        return None
    outlines = outline_of(old.body), outline_of(new.body)
    if all(outlines) and set.isdisjoint(*outlines):
        is_data = has_records(new.body) and not hints_at_trouble(new.body[:_LEAD].decode("utf-8", "replace"))
        return None if is_data else Sign.OTHER_DATA
    is_notice = len(new.body) <= START and hints_at_trouble(prose_in(new.head.mime, new.body))
    return Sign.WARNING if is_notice and not all(outlines) and _is_unrelated(old, new) else None


def _is_unrelated(old: Version, new: Version) -> bool:
    if begins_as_text(old.body) and not (old.quiet and new.quiet):  # Text under a type that does not say so.
        words, held = (set(each.body[:LARGEST_NOTICE].split()) for each in (new, old))
        return len(words - held) * 2 > len(words)
    return share_lost(signature_of(new), signature_of(old)) > 0.5


def _of_a_page(old: Version, new: Version, before: Page, now: Page) -> Sign | None:
    """A page that is really cut to one line still has words, and no script that is foreign to it."""
    if not before.words or ((target := forwards_to(new.url, now.source)) and not is_same_page(new.url, target)):
        return None
    is_its_own = (now.title and now.title == before.title) or _frame_of(before) & _frame_of(now)
    if not (now.words or now.main.xpath(_SHOWS_SOMETHING) or (is_its_own and now.main.xpath(_SHOWS_IN_ITS_FRAME))):
        return Sign.WORDLESS
    if not has_lost_its_text(signature_of(old), signature_of(new)):
        return None
    is_minified = _OPTIONAL_TAG.search(old.body) and not _OPTIONAL_TAG.search(new.body)
    if _stops_short(new.body) and _CLOSES.search(old.body) and not is_minified:
        return Sign.CUT_OFF
    if len(now.words) > NOTICE_WORDS:
        return None
    said = _said_in(now)
    if tells_of_trouble(said) and not tells_of_trouble(_said_in(before)):
        return Sign.ERROR_PAGE
    if is_its_own:
        return None
    if now.has(_ACTS) and not _has_a_menu(new.url, now) and len(WORD.findall(" ".join(now.all_blocks))) <= NOTICE_WORDS:
        return Sign.STUB
    is_notice = _REQUEST_ID.search(said) or (now.title and hints_at_trouble(said))
    return Sign.ERROR_PAGE if is_notice else None


def _stops_short(body: bytes) -> bool:
    return bool(_OPENS.search(body, 0, START)) and not (_CLOSES.search(body[-START:]) or _CLOSES.search(body))


def _has_a_menu(url: str, page: Page) -> bool:
    """As a new design has, and a firewall's page has not."""
    targets = (resolve(url, each.get("href") or "") for each in page.root.iter("a"))
    own = {each.partition("?")[0] for each in targets if each and origin_of(each) == origin_of(url)}
    return len(own - {url.partition("?")[0]}) >= 2


def _said_in(page: Page) -> str:
    return "\n".join([page.title, *page.blocks])


def _frame_of(page: Page) -> set[str]:
    """What the pages of one site have in common, and a firewall's or a platform's own page has not."""
    addresses = (each.get("src") or each.get("href") for each in page.root.iter("link", "script", "img", "a"))
    inline = (each.text for each in page.root.iter("script", "style"))
    return {each.partition("?")[0] for each in (*addresses, *inline) if each} - {"/", "#", "/favicon.ico"}


def is_a_notice(page: Page) -> bool:
    """For a page that a held one has begun to redirect to."""
    is_told = tells_of_trouble(_said_in(page)) or hints_at_trouble(
        f"{page.title}\n{page.heading or ' '.join(page.blocks)}"
    )
    return len(page.words) <= NOTICE_WORDS and is_told

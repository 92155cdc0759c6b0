"""The held page that a URL means, though it is not spelt as that was captured."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from urllib.parse import unquote

from harvester.archive.index import Row
from harvester.archive.index.visible import VisibleIndex
from harvester.archive.records import How
from harvester.archive.renderings import stamped_twin, unstamped
from harvester.times import TICK
from harvester.urls import normalise, origin_of

_TRACKING = re.compile(
    r"(?:(?:utm|mtm|hsa)_\w+|pk_(?:campaign|kwd|keyword|source|medium|content|cid)|(?:fb|g|d|ms|tw|tt|y)clid|[gw]braid"
    r"|gclsrc|gad_(?:source|campaignid)|srsltid|_g[al]|mc_[ce]id|_hs(?:enc|mi|tc|sc|fp)|__hs(?:tc|sc|fp)|hsctatracking"
    r"|mkt_tok|igshid|li_fat_id|vero_(?:id|conv)|oly_(?:anon|enc)_id|ml_subscriber(?:_hash)?|_kx|ref_src)(?:=.*)?",
    re.IGNORECASE,
)
_NAMES_AN_ITEM = re.compile(
    r"(?i:.*[_.-]ids?|\w{0,4}ids?|p|page|paged|offset|start|sku|slug|item|title|article|post|product|node|lang|locale)"
    r"|.*[a-z]I[dD]s?"
)
# A number, a date, a UUID or a path such as node/7, unless it is what a reader has searched for.
_LOOKS_LIKE_AN_ITEM = re.compile(
    r"(?!(?:q|query|search|s|h|highlight)=[^/]*\Z)(?:[^=]*=)?(?:[\d.,:/-]+|[\da-f-]{16,}|.*/\d+)", re.IGNORECASE
)
_STATIC_FILE = re.compile(r"\.(?:css|[cm]?js|json|wasm|woff2?|ttf|otf|eot|svg|png|jpe?g|gif|webp|avif|ico|pdf)\Z")
_REFUSED = (How.ABSENT, How.FAILED)
_MOST_QUERIES = 2000
_MOST_REDIRECTS = 20


def without_tracking(url: str) -> str:
    address, _, query = url.partition("?")
    kept = "&".join(each for each in query.split("&") if each and not _TRACKING.fullmatch(each))
    return f"{address}?{kept}" if kept else address


def spellings(url: str) -> list[str]:
    """The URL without tracking parameters; then that with or without a final slash or `index.html`."""
    plain = without_tracking(url)
    address, mark, query = plain.partition("?")
    stem = re.sub(r"/(?:index\.html?)?\Z", "", address)
    endings = ("/", "/index.html", "/index.htm") if stem == origin_of(url) else ("/", "", "/index.html", "/index.htm")
    return list(dict.fromkeys([plain, *(stem + ending + mark + query for ending in endings)]))


def near_match(index: VisibleIndex, url: str, at: datetime) -> Row | None:
    """For a URL at which nothing stands. It may give a deletion, and gives nothing where any spelling is withheld."""
    row = meant_by(index, url, at)
    return None if row and row.pruned else row


def meant_by(index: VisibleIndex, url: str, at: datetime) -> Row | None:
    """As `near_match`, but it may be pruned: a prune must not hand the match to the next best."""
    if index.withholder(url, at):
        return None
    index, plain = index.with_pruned(), unstamped(url)
    if index.damage() or any(_is_withheld(index, each, at) for each in {url, plain}) or _was_refused(index, url, at):
        return None
    return stamped_twin(index, url, at) or _respelt_match(index, plain, at)


def hops(index: VisibleIndex, url: str, at: datetime) -> list[tuple[str, Row | None]]:
    """Each URL that a browser asks for on its way through redirects, with the capture or near match that it gets."""
    found: list[tuple[str, Row | None]] = []
    target: str | None = url
    while target and len(found) < _MOST_REDIRECTS:
        found.append((target, row := index.at(target, at) or near_match(index, target, at)))
        target = _target(row)
    return found


def respelt(url: str, row: Row) -> str:
    """The capture's path, which its relative links rely on, with the query that its scripts are meant to read."""
    return row.entry.url.partition("?")[0] + "".join(url.partition("?")[1:])


def lost_parameters(url: str, row: Row) -> set[str]:
    """Those of the URL that its near match lacks, other than for tracking or getting past caches."""
    asked, held = (without_tracking(unstamped(each)).partition("?")[2].split("&") for each in (url, row.entry.url))
    return set(asked) - {*held, ""}


def _respelt_match(index: VisibleIndex, url: str, at: datetime) -> Row | None:
    bare, _, query = without_tracking(url).partition("?")
    for wanted in dict.fromkeys([without_tracking(url), bare]):
        forms = spellings(wanted)
        ranks = [forms[:1], forms[1:], list(_tracked(index, forms))]
        if any(_is_withheld(index, each, at) for rank in ranks for each in rank):
            return None
        if not index.at(wanted, at) and _was_refused(index, wanted, at):
            return None
        if row := _best(index, ranks, at, [*forms, *spellings(url)]):
            return row if wanted != bare or not query or _ignores(index, forms, row, query) else None
    return None


def _is_withheld(index: VisibleIndex, url: str, at: datetime) -> bool:
    return bool(index.withholder(url, at)) or any(order.covers(url, at, at + TICK) for order in index.orders)


def _was_refused(index: VisibleIndex, url: str, at: datetime) -> bool:
    """The site was asked for this very address, and did not give a page."""
    gap = index.last_gap(url, at)
    return gap is not None and gap.how in _REFUSED


def _tracked(index: VisibleIndex, forms: list[str]) -> Iterator[str]:
    """The URLs that were captured with tracking parameters, and are one of these without."""
    select = f"SELECT DISTINCT url FROM entries WHERE url >= ? AND url < ? AND instr(url, ?) LIMIT {_MOST_QUERIES}"
    for form in forms:
        address, _, query = form.partition("?")
        found = index.ask(select, f"{address}?", f"{address}@", query.partition("&")[0])
        yield from (each for (each,) in found if each != form == without_tracking(each))


def _best(index: VisibleIndex, ranks: list[list[str]], at: datetime, asked: list[str]) -> Row | None:
    """Among equals a deletion counts first. A redirect back to what was asked for would never end."""
    for rank in ranks:
        rows = [row for each in rank if (row := index.at(each, at)) and not _leads_to(index, row, at, asked)]
        if rows:
            return min(rows, key=lambda row: row.entry.kind != "deleted")
    return None


def _leads_to(index: VisibleIndex, row: Row | None, at: datetime, urls: list[str]) -> bool:
    for _ in range(_MOST_REDIRECTS):
        if not (target := _target(row)):
            return False
        if without_tracking(target) in urls:
            return True
        row = index.at(target, at)
    return True


def _target(row: Row | None) -> str | None:
    return normalise(row.entry.location) if row and row.entry.location and row.entry.kind != "deleted" else None


def _ignores(index: VisibleIndex, forms: list[str], row: Row, query: str) -> bool:
    """Whether a query has never been seen to matter at that path, in withheld captures too.

    One that names an item always does. At an API, and for a page where the value looks like an item's, two values
    must have made no difference: one may be the default.
    """
    parameters = query.split("&")
    names = (word for each in re.split("[&;]", unquote(query)) for word in re.split(r"[\[\]]", _name(each)))
    if any(map(_NAMES_AN_ITEM.fullmatch, names)):
        return False
    states = {_state(each) for form in forms for each in index.unrestricted().versions(form)}
    harmless: set[str] = set()
    for form in forms:
        within = (f"{form}?", f"{form}@", _MOST_QUERIES)
        held = index.ask("SELECT url, kind, location, sha256 FROM entries WHERE url > ? AND url < ? LIMIT ?", *within)
        gaps = index.ask("SELECT url, how FROM gaps WHERE url > ? AND url < ? LIMIT ?", *within)
        holes = index.ask("SELECT url FROM holes WHERE url > ? AND url < ? LIMIT ?", *within)
        same = {url for url, *_ in held}
        others = [
            url for url, kind, location, sha256 in held if (kind == "deleted" or location or sha256) not in states
        ]
        others += [url for url, how in gaps if how in _REFUSED and url not in same] + [url for (url,) in holes]
        if _MOST_QUERIES in (len(held), len(gaps)) or any("?" in without_tracking(url) for url in others):
            return False
        harmless.update(*(url.partition("?")[2].split("&") for url in same))
    values = Counter(map(_name, harmless))
    if row.entry.mime == "text/html":
        parameters = [each for each in parameters if _LOOKS_LIKE_AN_ITEM.fullmatch(unquote(each))]
    elif _STATIC_FILE.search(row.entry.url.partition("?")[0]):
        return True
    return all(values[_name(each)] > 1 for each in parameters)


def _state(row: Row) -> object:
    return row.entry.kind == "deleted" or row.entry.location or row.entry.sha256


def _name(parameter: str) -> str:
    return parameter.partition("=")[0]

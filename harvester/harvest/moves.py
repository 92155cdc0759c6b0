"""Links the deletions and additions of a run that are really moves."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from itertools import chain

from harvester.archive.bodies import Stored
from harvester.archive.categories import OCCASIONAL
from harvester.archive.records import Entry
from harvester.changes.moves import Candidate, match
from harvester.changes.similarity import shingles, sketch
from harvester.content.links import forwards_to
from harvester.content.relations import relations_of
from harvester.content.text import HTML
from harvester.harvest.context import Harvest
from harvester.times import TICK
from harvester.urls import normalise

_SAMPLE = 30
_FOLDERS = 200
_SMALL_FORWARDING_PAGE = 3000
_MOST_HOPS = 10


def log_moves(harvest: Harvest) -> set[str]:
    """Returns the old URLs."""
    if next(_entries(harvest, "added"), None) is None:
        return set()
    left = ((each.entry, _vanished(harvest, each)) for each in _entries(harvest, "deleted", "modified"))
    latest, vanished = {}, {}
    for entry, found in left:
        if found:
            latest[entry.url], vanished[entry.url] = entry, found
    added = _entries(harvest, "added") if vanished else ()
    new = {each.entry.url: each for each in added if each.entry.status == 200}
    if not vanished or not new:
        return set()
    common = _boilerplate(harvest, vanished.keys() | new.keys())
    sources = [_candidate(harvest, old, common, target, lasting) for old, target, lasting in vanished.values()]
    pairs = match(sources, [_candidate(harvest, each, common) for each in new.values()])
    for source, target in pairs.items():
        harvest.run.log_move(latest[source.url], new[target.url].entry)
        for alternate in harvest.ledger.alternates_of(source.url):
            harvest.ledger.note(alternate, of=target.url)
    return {source.url for source in pairs}


def _entries(harvest: Harvest, *kinds: str) -> Iterator[Stored]:
    """This run's, and those of the run before if that was cut short: it may have seen only one half of a move."""
    last = harvest.index.run(harvest.run.number - 1)
    if last is None:
        return
    earlier = (
        harvest.index.between(last.started - TICK, last.finished)
        if last.kind == "crawl" and last.outcome in ("stopped", "interrupted")
        else ()
    )
    newest = {row.entry.url: row for row in earlier if not harvest.index.is_in_a_move(row.entry.n)}
    standing = (row for url, row in newest.items() if not harvest.ledger.is_fresh(harvest.ledger[url]))
    for each in chain(standing, harvest.ledger.fresh(*kinds)):
        notes = harvest.ledger[each.entry.url].notes
        is_minor = notes.category in OCCASIONAL and notes.page_until != each.entry.n
        if each.entry.kind in kinds and not each.entry.plumbing and not is_minor:
            yield each


def _vanished(harvest: Harvest, now: Stored) -> tuple[Stored, str | None, bool] | None:
    """The page that stood there, where it now leads, and whether for good."""
    entry = now.entry
    leads_to = _leads_to(harvest, now) if entry.kind == "modified" else None
    canonical = _canonical(harvest, now) if entry.kind == "modified" and not leads_to else None
    if entry.kind != "deleted" and not (leads_to or canonical):
        return None
    old = harvest.index.at(entry.url, entry.time - TICK)
    if old is None or old.entry.status != 200 or _leads_to(harvest, old) or (canonical and _canonical(harvest, old)):
        return None
    if canonical:
        return old, canonical, True
    for _ in range(_MOST_HOPS):
        known = harvest.ledger.get(leads_to or "")
        hop = known and harvest.ledger.stored(known)
        if not hop or not (further := _leads_to(harvest, hop)):
            break
        leads_to = further
    return old, leads_to, entry.status in (200, 301, 308)


def _leads_to(harvest: Harvest, stored: Stored) -> str | None:
    """Static sites redirect with a small page that has a meta refresh."""
    entry = stored.entry
    if entry.location:
        return normalise(entry.location)
    version = harvest.version(stored) if entry.size < _SMALL_FORWARDING_PAGE and _is_page(entry) else None
    return forwards_to(entry.url, version.quiet.text) if version and version.quiet else None


def _canonical(harvest: Harvest, stored: Stored) -> str | None:
    """The other address that a page names as its own."""
    version = harvest.version(stored) if _is_page(stored.entry) else None
    if version is None or b"canonical" not in version.body:
        return None
    canonical = relations_of(version.url, version.head, version.body).canonical
    return canonical if canonical != version.url else None


def _is_page(entry: Entry) -> bool:
    return entry.mime in (*HTML, None)


def _shingles(harvest: Harvest, stored: Stored) -> set[int]:
    version = harvest.version(stored) if _is_page(stored.entry) else None
    return shingles(version.page.words) if version and version.page else set()


def _candidate(
    harvest: Harvest, stored: Stored, common: Set[int], leads_to: str | None = None, permanent: bool = False
) -> Candidate:
    entry = stored.entry
    found = _shingles(harvest, stored)
    own = found - common
    # An empty file, or a stub that other pages share, is evidence of nothing.
    telling = entry.size > 0 and (bool(own) or not _is_page(entry))
    return Candidate(entry.url, entry.sha256 if telling else None, sketch(own), leads_to, permanent)


def _boilerplate(harvest: Harvest, involved: Set[str]) -> set[int]:
    """Runs of words that several of the pages that stayed have in their main text."""
    counts = Counter(shingle for stored in _staying(harvest, involved) for shingle in _shingles(harvest, stored))
    return {shingle for shingle, count in counts.items() if count >= 2}


def _staying(harvest: Harvest, involved: Set[str]) -> Iterator[Stored]:
    staying = [known for known in harvest.ledger if known.live and known.url not in involved]
    siblings = defaultdict(list)
    for known in staying:
        siblings[_parent(known.url)].append(known)
    nearby = [known for folder in sorted(set(map(_parent, involved)))[:_FOLDERS] for known in siblings[folder][-4:]]
    for known in {*staying[:: max(1, len(staying) // _SAMPLE)], *nearby}:
        if stored := harvest.ledger.stored(known):
            yield stored


def _parent(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[0]

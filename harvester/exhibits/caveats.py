"""What an exhibit assumes or lacks, in sentences for a lawyer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from harvester.archive.index import Row
from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.archive.records import How
from harvester.archive.renderings import Rendered, rendered_at
from harvester.content.analytics import is_analytics
from harvester.content.phrases import has_phrase, phrase_tokens
from harvester.exhibits.changed_files import ChangedFiles
from harvester.exhibits.embeds import Embeds
from harvester.exhibits.panels import Panel
from harvester.exhibits.provenance import standing_of
from harvester.exhibits.subjects import Subject, unshown_versions
from harvester.reports.wording import counted
from harvester.seals.proofs import Proof
from harvester.urls import normalise

_ONE_FOREIGN_CRAWL = timedelta(hours=1)
_NOT_ASKED = {
    How.ASSUMED: "the archive did not ask for it, but assumed it unchanged because the site's own list said so",
    How.FAILED: "the archive asked for it and got no usable answer",
    How.EXCLUDED: "the archive was not allowed to ask for it",
    How.DEFERRED: "the archive's run ended before it was asked for",
}


@dataclass(frozen=True)
class Caveat:
    text: str
    about: str = ""
    """The letters of the captures, unless it is about the whole exhibit."""
    items: Sequence[tuple[str, str]] = ()
    """Addresses or times, each with a remark."""

    @property
    def heading(self) -> str:
        others, last = self.about[:-1], self.about[-1]
        return f"Captures {', '.join(others)} and {last}" if others else f"Capture {last}"


def when(moment: datetime) -> str:
    return f"{moment.day} {moment:%B} {moment.year}, {moment:%H:%M:%S} UTC"


def caveats_of(reader: Reader, subject: Subject, panels: Sequence[Panel]) -> list[Caveat]:
    found = [*map(Caveat, _of_the_subject(reader, subject)), *_of_the_history(reader, subject)]
    for panel in panels:
        texts = *_of_the_page(reader, subject, panel), *panel.provenance.flaws, *panel.picture.flaws
        found += [*(Caveat(text, panel.view.label) for text in texts), *_of_the_files(reader, panel)]
    alike: dict[tuple[str, tuple[tuple[str, str], ...]], str] = defaultdict(str)
    for each in found:
        # A capture's files come in any order, but the whole exhibit's items are in order of time.
        alike[each.text, tuple(sorted(each.items) if each.about else each.items)] += each.about
    return [Caveat(text, about, items) for (text, items), about in alike.items()]


def of_the_proof(proof: Proof) -> Iterator[Caveat]:
    if proof.misfits:
        text = "A seal does not fit the archive's records. It is damaged, or the archive was altered after it was made."
        use = "this proof uses it only for records that still match it, if any do"
        yield Caveat(text, items=[(name, use) for name in sorted(proof.misfits)])


def of_changed_files(files: ChangedFiles) -> Iterator[Caveat]:
    if found := [(url, f"found on {when(time)}; {fate}") for url, time, fate in files.between]:
        text = f"The page's pictures and other files had {counted(len(found), 'further version')} in between."
        yield Caveat(text, items=found)


def parts_with_phrase(subject: Subject, panel: Panel) -> list[int]:
    wanted = phrase_tokens(subject.phrase)
    texts = [sheet.text for sheet in panel.picture.sheets]
    whole = [n for n, text in enumerate(texts, 1) if has_phrase(text, wanted)]
    return whole or [n for n in range(1, len(texts)) if has_phrase(texts[n - 1] + texts[n], wanted)]


def _of_the_subject(reader: Reader, subject: Subject) -> Iterator[str]:
    if reader.index.damage():
        yield "The archive's log is damaged, so it may have lost a version of this page or a check of it."
    if subject.asked and subject.asked > (end := reader.time(None)):
        yield f"The archive has no record after {when(end)}, which is before the time in question."
    if subject.between:
        yield f"The archive has a record of {counted(subject.between, 'further version')} between those that are shown."
    if subject.difference and (note := subject.difference.note) and " -> " not in note:
        yield f"About the comparison: {note}."


def _of_the_history(reader: Reader, subject: Subject) -> Iterator[Caveat]:
    if subject.passages:
        text = "The text around the words changed while they were on the page. That may have changed their meaning."
        yield Caveat(text, items=[(f"From {when(time)}", "".join(passage)) for time, passage in subject.passages])
    if others := [(f"{when(each.first_seen)} to {when(each.last_seen)}", "seen") for each in subject.other_periods]:
        text = f"The words were also seen at this address in {counted(len(others), 'other period')}, not shown here."
        yield Caveat(text, items=others)
    start, end = subject.views[0].first.entry.time, subject.views[-1].first.entry.time
    unshown = unshown_versions(reader, subject.url).items()
    if hidden := [(when(time), reason) for time, reason in unshown if subject.period or start < time < end]:
        which = "Of all the page's versions" if subject.period else "Of the versions in between"
        text = f"{which}, the archive could not examine or show {len(hidden):,}."
        yield Caveat(text, items=hidden)
    end = max(end, subject.period.last_seen) if subject.period else end
    gaps = (gap for gap in reader.index.gaps(subject.url) if start < gap.first < end and gap.how != How.ABSENT)
    if missed := [(f"{when(gap.first)} to {when(gap.last)}", gap.reason) for gap in gaps]:
        yield Caveat("On some visits in this time, the archive got no capture of the page.", items=missed)


def _of_the_page(reader: Reader, subject: Subject, panel: Panel) -> Iterator[str]:
    view, entry = panel.view, panel.view.row.entry
    for row in (*view.redirects, view.row):
        standing = standing_of(reader, row, view.at)
        if reason := _NOT_ASKED.get(standing.how):
            what = "This version" if row is view.row else f"The redirect from {row.entry.url}"
            problem = f" ({standing.problem})" if standing.problem else ""
            again = f" The site confirmed it again on {when(standing.seen_next)}." if standing.seen_next else ""
            yield f"{what} was seen on {when(standing.seen)}. After that, {reason}{problem}.{again}"
    if panel.standing.how_last is How.EQUIVALENT:
        yield "At its last confirmation the page differed, but only in what the archive's rules treat as trivial."
    if subject.period:
        yield from _of_the_phrase(reader, subject, panel)
    if entry.location and not subject.period:
        reason = reader.absence(normalise(entry.location) or entry.location, view.at)
        yield f"The page to which the site redirected is not shown ({reason})."
    if view.is_gone and entry.status < 400:
        yield "The site reported no error. The archive judged this to be its “not found” page, by its likeness to that."
    if panel.picture.first_sight:
        yield (
            "Something floated over the page's text, as a cookie notice does. The first picture shows it."
            " It was taken away for the others, so that the text can be read."
        )


def _of_the_phrase(reader: Reader, subject: Subject, panel: Panel) -> Iterator[str]:
    view = panel.view
    has_it, shows_it = view.role in ("first", "last"), bool(parts_with_phrase(subject, panel))
    if has_it and (time := reader.index.last_assumed(view.row)):
        yield f"After its last confirmation, this version was only assumed unchanged, until {when(time)}."
    if isinstance(rendered_at(reader, view.row, view.at), Rendered):
        yield "The search was of what the page's scripts showed in a browser, and the proof does not cover that."
    if has_it and not shows_it and panel.picture.sheets:
        yield (
            "The words are in the page's text, but were not found among those that the picture shows. They may be in"
            " its title, or in a part that is hidden until it is opened."
        )
    if shows_it and not has_it and not view.is_gone:
        yield "The picture shows the words, although the search did not find them in this version's text."


def _of_the_files(reader: Reader, panel: Panel) -> Iterator[Caveat]:
    embeds, label, page = panel.embeds, panel.view.label, panel.view.row.entry.url
    counters = {url for url in embeds.missing if url.startswith("http") and is_analytics(url, page, is_sent=False)}
    if broken := [(url, embeds.missing[url]) for url in sorted(embeds.broken - counters)]:
        text = f"The page asks for {_by_kind(embeds, broken)} that the site itself lacked."
        yield Caveat(text, label, broken)
    if missing := [(url, reason) for url, reason in embeds.missing.items() if url not in counters | embeds.broken]:
        text = (
            f"The page was drawn without {_by_kind(embeds, missing)} that it asks for, and may have looked different."
        )
        yield Caveat(text, label, missing)
    if counters:
        text = (
            f"The picture lacks {counted(len(counters), 'file')} of a kind that counts visitors or shows advertising."
        )
        yield Caveat(text, label, [(url, embeds.missing[url]) for url in sorted(counters)])
    if spares := sorted(embeds.damaged - embeds.missing.keys()):
        text = f"The exhibit lacks {counted(len(spares), 'damaged file')} that the page names."
        yield Caveat(text, label, [(url, "its capture is damaged") for url in spares])
    start, end = _run_around(reader, panel.standing.seen)
    if others := [(row.entry.url, it) for row in embeds.used.values() if (it := _other_time(reader, row, start, end))]:
        text = f"The page was drawn with {_by_kind(embeds, others)} that the archive saw at another time."
        yield Caveat(text, label, others)
    if embeds.respelt:
        text = f"For {counted(len(embeds.respelt), 'file')}, the picture uses the capture of nearly the same address."
        yield Caveat(text, label, [(url, f"taken from {held}") for url, held in embeds.respelt.items()])
    if embeds.answered:
        text = "The picture uses the site's answers to what a script sent it. The proof does not cover those answers."
        yield Caveat(text, label, [(url, "recorded in a browser") for url in sorted(embeds.answered)])


def _by_kind(embeds: Embeds, files: Sequence[tuple[str, str]]) -> str:
    kinds = Counter(embeds.kinds.get(url, "file") for url, _ in files)
    *others, last = (counted(count, kind) for kind, count in kinds.most_common())
    return f"{', '.join(others)} and {last}" if others else last


def _run_around(reader: Reader, seen: datetime) -> tuple[datetime, datetime]:
    runs = reversed(reader.index.runs())
    if run := next((each for each in runs if each.started <= seen <= each.finished and each.kind != "import"), None):
        return run.started, reader.index.patched_end(run_number(run.run) or 0) or run.finished
    return seen - _ONE_FOREIGN_CRAWL, seen + _ONE_FOREIGN_CRAWL


def _other_time(reader: Reader, row: Row, start: datetime, end: datetime) -> str | None:
    if row.entry.time > end:
        return f"captured later, on {when(row.entry.time)}"
    standing = standing_of(reader, row, end)
    if standing.seen >= start:
        return None
    again = f", and unchanged on {when(standing.seen_next)}" if standing.seen_next else ""
    return f"seen earlier, on {when(standing.seen)}{again}"

"""Draws a subject's views, proves their captures, and prints the document."""

import mimetypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.warc_writing import SOFTWARE
from harvester.browser.launch import Browsers
from harvester.config.settings import Settings
from harvester.errors import NotHeldError
from harvester.exhibits.caveats import Caveat, caveats_of, of_changed_files, of_the_proof, parts_with_phrase
from harvester.exhibits.changed_files import ChangedFiles, changed_files, state_of, why_no_change
from harvester.exhibits.contents import CAPTURES, INSTRUCTIONS
from harvester.exhibits.panels import Panel, panel_of
from harvester.exhibits.pictures import WIDTH, Camera
from harvester.exhibits.printing import Paper, letters_without_fonts, printed, with_enclosures
from harvester.exhibits.provenance import as_stored, standing_of
from harvester.exhibits.subjects import Subject
from harvester.reports.wording import readable
from harvester.seals.proofs import Proof, prove

_MOST_LISTED = 50
_HARMLESS = (".html", ".xhtml", ".txt", ".css", ".json", ".pdf", ".png", ".jpg", ".gif", ".svg", ".webp", ".docx")


@dataclass(frozen=True)
class Document:
    pdf: bytes
    made: datetime
    panels: list[Panel]
    rows: list[Row]
    """Every capture, the pages first."""
    names: dict[str, str]
    """For each capture's record, the file with its body."""
    proof: Proof
    stamped: datetime | None
    """By when every capture was timestamped."""
    caveats: list[Caveat]


async def document_of(
    reader: Reader,
    subject: Subject,
    settings: Settings,
    paper: Paper,
    folder: Path,
    signer: str | None,
    roots: Sequence[x509.Certificate],
) -> Document:
    """`folder` is for the pictures."""
    browsers, made = Browsers(settings), datetime.now(UTC)
    try:
        camera = Camera(browsers, settings.limits, folder, paper.shape)
        panels = [await panel_of(reader, view, camera) for view in subject.views]
        ends, bounds = (panels[0].embeds, panels[-1].embeds), _bounds(subject, panels)
        files = changed_files(reader, *ends) if subject.kind == "change" else ChangedFiles()
        if subject.kind == "change" and not (bounds or files.differing):
            raise NotHeldError(why_no_change(subject, *ends, files))
        every = [*(view.row for view in subject.views), *(row for panel in panels for row in panel.rows)]
        stored = {row.entry.record: as_stored(reader, row) for row in every}
        rows, names = list(stored.values()), _names(subject, stored)
        times_seen = [time for panel in panels for time in (panel.view.at, panel.standing.seen_last)]
        times_seen += [panel.standing.seen_next for panel in panels if panel.standing.seen_next]
        proof = prove(reader, rows, at=times_seen, roots=roots)
        stamps = [seal.time for seal in proof.seals.values() if seal and seal.time]
        stamped = max(stamps) if len(stamps) == len(rows) else None
        caveats = [*of_the_proof(proof), *caveats_of(reader, subject, panels), *of_changed_files(files)]
        caveats += await _of_fonts(browsers, subject, panels)
        values = {
            "subject": subject,
            "panels": panels,
            "caveats": caveats,
            "bounds": bounds,
            "changed_files": files,
            "phrase_parts": {each.view.label: parts_with_phrase(subject, each) for each in panels if subject.period},
            "rows": rows,
            "stored": stored,
            "names": names,
            "proof": proof,
            "stamped": stamped,
            "authorities": authorities_of(proof),
            "is_confirmation_stamped": all(_is_confirmation_stamped(each, stored, proof) for each in panels),
            "unsealed": sum(seal is None for seal in proof.seals.values()),
            "is_pruned": reader.index.is_pruned,
            "signer": signer,
            "made": made,
            "software": SOFTWARE,
            "window": WIDTH,
            "most_listed": _MOST_LISTED,
            "instructions_file": INSTRUCTIONS,
        }
        pdf = await printed(browsers, folder, paper, values)
    finally:
        await browsers.close()
    if enclosed := {each.view.label: reader.bodies.read(each.view.row) for each in panels if each.pdf_pages}:
        pdf = with_enclosures(pdf, enclosed)
    return Document(pdf, made, panels, rows, names, proof, stamped, caveats)


def authorities_of(proof: Proof) -> list[str]:
    """Those that timestamped the captures."""
    return list(dict.fromkeys(seal.authority for seal in proof.seals.values() if seal and seal.authority))


def _is_confirmation_stamped(panel: Panel, stored: Mapping[str, Row], proof: Proof) -> bool:
    entry, last = panel.view.row.entry, panel.standing.seen_last
    seal = proof.confirmations.get((stored[entry.record].entry.n, last))
    return last <= entry.time or bool(seal and seal.time)


def _names(subject: Subject, rows: Mapping[str, Row]) -> dict[str, str]:
    """Never from the site, whose names may not be safe on another system."""
    labels = {view.row.entry.record: view.label for view in reversed(subject.views)}
    others = {record: f"{n:03}" for n, record in enumerate((each for each in rows if each not in labels), 1)}
    return {
        record: CAPTURES + (labels | others)[record] + _suffix(mimetypes.guess_extension(row.entry.mime or ""))
        for record, row in rows.items()
    }


def _suffix(guess: str | None) -> str:
    """A script or program must not run when somebody opens it."""
    return guess if guess in _HARMLESS else ".bin"


def _bounds(subject: Subject, panels: Sequence[Panel]) -> tuple[datetime, datetime] | None:
    """Between which times the page itself changed, if it did."""
    if subject.kind != "change":
        return None
    before, after = (panel.view for panel in panels[:2])
    pairs = zip((*before.redirects, before.row), (*after.redirects, after.row), strict=False)
    for old, new in pairs:
        if state_of(old) != state_of(new):
            return standing_of(panels[0].embeds.reader, old, before.at).seen_last, new.entry.time
    return None


async def _of_fonts(browsers: Browsers, subject: Subject, panels: Sequence[Panel]) -> list[Caveat]:
    texts = [text for each in panels for text in (each.title or "", *each.text, *(s.text for s in each.picture.sheets))]
    if letters := await letters_without_fonts(browsers, "".join([readable(subject.url), subject.phrase, *texts])):
        text = (
            f"The computer that made this document has no font for some of the page's letters, such as"
            f" U+{ord(letters[0]):04X}, so they may show as empty boxes. Make it again with the Noto fonts installed."
        )
        return [Caveat(text)]
    return []

"""All that the document says about one view."""

from dataclasses import dataclass, field, replace

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.changes.noise.rules import Noise
from harvester.changes.versions import Version
from harvester.content.documents import MAY_BE_DOCUMENT
from harvester.content.pdf import pdf_length
from harvester.content.text import is_text
from harvester.errors import DamageError, HarvesterError
from harvester.exhibits.embeds import Embeds
from harvester.exhibits.pictures import MOST_SHEETS, Camera, Picture
from harvester.exhibits.provenance import Provenance, Standing, provenance_of, standing_of
from harvester.exhibits.subjects import View
from harvester.pages.titles import Titles
from harvester.reports.parts import parts_of

_DRAWN = (
    *("text/html", "application/xhtml+xml", "text/plain"),
    *("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/svg+xml"),
)
_MOST_LINES = 60 * MOST_SHEETS


@dataclass
class Panel:
    view: View
    title: str | None
    standing: Standing
    provenance: Provenance
    embeds: Embeds
    picture: Picture = field(default_factory=Picture)
    pdf_pages: int = 0
    """How many pages of a captured PDF are reproduced."""
    text: list[str] = field(default_factory=list)
    """Of a file that a browser does not draw."""

    @property
    def joint(self) -> Standing:
        """Of the page together with the redirects that lead to it."""
        each = [self.standing, *(standing_of(self.embeds.reader, row, self.view.at) for row in self.view.redirects)]
        later = [one.seen_next for one in each if one.seen_next]
        return replace(
            self.standing,
            seen=min(one.seen for one in each),
            seen_next=max(later) if len(later) == len(each) else None,
            seen_last=min(one.seen_last for one in each),
            replaced=min((one.replaced for one in each if one.replaced), default=None),
        )

    @property
    def rows(self) -> list[Row]:
        return [*self.view.redirects, self.view.row, *self.embeds.used.values(), *self.embeds.spare.values()]


async def panel_of(reader: Reader, view: View, camera: Camera) -> Panel:
    row, entry = view.row, view.row.entry
    for each in (*view.redirects, row):
        for _ in reader.bodies.decoded(each):  # A damaged page is refused; a damaged picture is only told of.
            pass
    title = None if view.is_gone or entry.location else Titles(reader).shown(row)
    panel = Panel(view, title, standing_of(reader, row, view.at), provenance_of(reader, row), Embeds(reader, view))
    if entry.size > camera.limits.page_size:
        panel.picture.flaws.append("The file is too large to be shown in this document. It is among the files.")
    elif entry.size and not entry.location:
        if entry.mime in _DRAWN or (not entry.mime and reader.bodies.read(row).lstrip().startswith(b"<")):
            panel.picture = await camera.picture(panel.embeds)
        if not panel.picture.sheets:
            _show_otherwise(reader, panel)
    panel.embeds.add_spares()
    return panel


def _show_otherwise(reader: Reader, panel: Panel) -> None:
    row, flaws = panel.view.row, panel.picture.flaws
    try:
        if (body := reader.bodies.read(row)).startswith(b"%PDF-"):
            count = pdf_length(body)
            panel.pdf_pages = min(count, MOST_SHEETS)
            flaws += [f"Only the first {MOST_SHEETS} of the file's {count:,} pages are shown."] * (count > MOST_SHEETS)
        elif is_text(row.entry.mime) or row.entry.mime in (None, *MAY_BE_DOCUMENT):
            parts = parts_of(Version.stored(reader.bodies, row, Noise())) or {}
            lines = [line for each in parts.values() for line in each]
            panel.text = lines[:_MOST_LINES]
            flaws += ["Only the file's text is shown, without its layout or pictures."] * bool(lines)
            flaws += [f"Only its first {_MOST_LINES:,} lines are shown."] * (len(lines) > _MOST_LINES)
    except DamageError:
        raise
    except HarvesterError as error:
        flaws.append(f"It could not be opened: {error}.")
    if not (panel.pdf_pages or panel.text):
        flaws.append("The file cannot be shown on paper. It is among the exhibit's files.")

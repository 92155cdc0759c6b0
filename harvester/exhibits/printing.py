"""Fills the document's template, and has the browser print it."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from playwright.async_api import Error, Route

from harvester.browser.launch import Browsers
from harvester.errors import HarvesterError
from harvester.exhibits.caveats import when
from harvester.reports.folding import by_part
from harvester.reports.wording import counted, readable
from harvester.times import stamp


class Paper(NamedTuple):
    name: str
    room: int
    """The height of a picture, in millimetres."""

    @property
    def shape(self) -> float:
        return self.room / _PICTURE_WIDTH


PAPERS = {"a4": Paper("A4", 222), "letter": Paper("Letter", 204)}
_PICTURE_WIDTH = 176
_HOME = "http://exhibit.invalid/"
"""Never looked up: a route answers for it."""
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WITHOUT_GLYPHS = """(letters) => {
  const pen = new OffscreenCanvas(32, 32).getContext("2d", { willReadFrequently: true });
  pen.font = "20px sans-serif";
  function drawn(letter) {
    pen.clearRect(0, 0, 32, 32);
    pen.fillText(letter, 2, 24);
    return pen.getImageData(0, 0, 32, 32).data.join();
  }
  const box = drawn("\\u{10FFFD}");
  return [...letters].filter((letter) => drawn(letter) === box).join("");
}"""


def _as_text(value: Any) -> Any:
    """A site's control characters could reorder or hide the words around its own."""
    return type(value)(_UNPRINTABLE.sub("\ufffd", value)) if isinstance(value, str) else value


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 20]} … (shortened)"


def _common_name(name: str) -> str:
    return found[1].replace("\\", "") if (found := re.search(r"(?:^|,)CN=((?:\\.|[^,])+)", name)) else name


TEMPLATES = Environment(
    loader=PackageLoader("harvester.exhibits"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    finalize=_as_text,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"when": when, "stamp": stamp, "counted": counted, "readable": readable, "cut": _cut}
TEMPLATES.filters |= {"number": "{:,}".format, "by_part": by_part, "common_name": _common_name}
TEMPLATES.globals |= {"home": _HOME, "picture_width": _PICTURE_WIDTH}


def filled(name: str, values: Mapping[str, object]) -> str:
    return TEMPLATES.get_template(name).render(values)


async def letters_without_fonts(browsers: Browsers, text: str) -> str:
    if not (letters := "".join(sorted(each for each in set(text) if each.isalpha() and not each.isascii()))):
        return ""
    async with browsers.context() as context:
        return str(await (await context.new_page()).evaluate(_WITHOUT_GLYPHS, letters))


async def printed(browsers: Browsers, folder: Path, paper: Paper, values: Mapping[str, object]) -> bytes:
    """`folder` has the pictures."""
    values = {**values, "paper": paper}
    (folder / "document.html").write_text(filled("document.html", values), encoding="utf-8")

    async def give(route: Route) -> None:
        await route.fulfill(path=folder / route.request.url.rpartition("/")[2])

    try:
        async with browsers.context() as context:
            await context.route(f"{_HOME}*", give)
            page = await context.new_page()
            await page.goto(f"{_HOME}document.html", timeout=0)
            return await page.pdf(
                format=paper.name,
                margin={"top": "14mm", "right": "14mm", "bottom": "32mm", "left": "19mm"},
                print_background=True,
                display_header_footer=True,
                header_template="<span></span>",
                footer_template=filled("footer.html", values),
                outline=True,
                tagged=True,
            )
    except Error as error:
        raise HarvesterError(f"the browser could not print the exhibit: {error.message.splitlines()[0]}") from None


def with_enclosures(document: bytes, captured: Mapping[str, bytes]) -> bytes:
    """Puts each page of a captured PDF into its frame, which the template marks with a link to LABEL/PAGE."""
    from pypdf import PdfReader, PdfWriter, Transformation

    writer = PdfWriter(clone_from=io.BytesIO(document))
    try:
        sources = {label: PdfReader(io.BytesIO(body)) for label, body in captured.items()}
        for sheet in writer.pages:
            for link in [each.get_object() for each in sheet.annotations or ()]:
                if (address := str(link.get("/A", {}).get("/URI", ""))).startswith(_HOME):
                    label, number = address.removeprefix(_HOME).split("/")
                    page = PdfWriter().add_page(sources[label].pages[int(number)], excluded_keys=["/Annots"])
                    page.transfer_rotation_to_content()
                    (left, bottom, right, top), box = map(float, link["/Rect"]), page.cropbox
                    scale = min((right - left) / box.width, abs(top - bottom) / box.height)
                    place = Transformation().translate(-box.left, -box.top).scale(scale)
                    sheet.merge_transformed_page(page, place.translate(left, max(top, bottom)))
                    sheet.compress_content_streams()
                    del sheet["/Annots"]
        writer.write(out := io.BytesIO())
    except Exception as error:  # pypdf raises nearly anything on a broken file.
        raise HarvesterError(f"the captured PDF cannot be reproduced ({type(error).__name__})") from None
    return out.getvalue()

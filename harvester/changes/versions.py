"""Two versions of a resource, compared as a person would: is it a change, and of what?"""

from functools import cached_property

from harvester.archive.bodies import Bodies, Stored
from harvester.changes.noise import pdf
from harvester.changes.noise.learning import differ_only_unseen
from harvester.changes.noise.rules import Noise, Quiet
from harvester.content.page import Page
from harvester.http.head import Head
from harvester.urls import join

EXTENTS = CONTENT, LAYOUT, NOISE = "content", "layout", "noise"


class Version:
    """A body under the noise rules. Nothing is parsed until it is needed."""

    def __init__(self, url: str, head: Head, body: bytes, noise: Noise) -> None:
        self.url, self.head, self.body, self.noise = url, head, body, noise

    @classmethod
    def stored(cls, bodies: Bodies, stored: Stored, noise: Noise) -> "Version":
        return cls(stored.entry.url, *bodies.response(stored), noise)

    def under(self, noise: Noise) -> "Version":
        return self if noise is self.noise else Version(self.url, self.head, self.body, noise)

    @cached_property
    def quiet(self) -> Quiet | None:
        return self.noise.quiet(self.url, self.head.mime, self.head.charset, self.body)

    @cached_property
    def compared(self) -> Quiet | None:
        """Nobody sees the body of a redirect, so there it is the target."""
        location = self.head.location
        return self.noise.quiet_target(join(self.url, location) or location) if location else self.quiet

    @cached_property
    def page(self) -> Page | None:
        return Page(self.quiet.text) if self.quiet and self.quiet.is_html else None


def extent(old: Version, new: Version) -> str:
    """For two bodies that differ. In doubt, a change is one of content."""
    if old.head.location or new.head.location:
        return NOISE if (old.head.status, old.compared) == (new.head.status, new.compared) else CONTENT
    if len({(each.status, each.mime, each.get("refresh")) for each in (old.head, new.head)}) > 1:
        return CONTENT
    if old.quiet == new.quiet and (new.quiet or old.body == new.body):
        return NOISE
    if pdf.is_pdf(old.body) and pdf.is_pdf(new.body) and pdf.fingerprint(old.body) == pdf.fingerprint(new.body):
        return NOISE
    if old.page and new.page:
        is_plain = old.page.is_whole and new.page.is_whole and new.page.blocks
        return LAYOUT if is_plain and old.page.content() == new.page.content() else CONTENT
    return extent_by_type(new.head.mime)


def differs_only_in_tokens(old: Version, new: Version) -> bool:
    """Whether two pages differ only in long values that no reader sees and that lead nowhere."""
    if not (old.quiet and new.quiet and old.quiet.is_html and new.quiet.is_html):
        return False
    return differ_only_unseen([new.quiet.text, old.quiet.text], "html", only_tokens=True)


def extent_by_type(mime: str | None) -> str:
    return LAYOUT if mime == "text/css" or "font" in (mime or "") else CONTENT

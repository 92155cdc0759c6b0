"""What the API takes, and what it gives where the library's own values do not serve."""

import json
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from harvester.archive.restrictions import Order
from harvester.console.searches import Search
from harvester.sites.reviewing import InboxLine, Mark, Review

_SETTINGS = "Keys of site.toml and harvester.toml, as `GET /api/sites/{name}/settings` lists them."


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @field_validator("*")
    @classmethod
    def _is_text(cls, value: object) -> object:
        """JSON can spell half a character, which could be stored and then never be sent."""
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise ValueError("it holds half of a surrogate pair") from None
        return value


class Problem(BaseModel):
    error: str


class NewSites(_Body):
    urls: list[str] = Field([], description="Each is a site; with a name, all are the seeds of one.")
    name: str | None = None
    csv: str | None = Field(None, description="Instead of urls: a URL on each line, or CSV with headings.")
    settings: dict[str, Any] = Field({}, description=f"{_SETTINGS} Set paused to look at a preview first.")


class Families(_Body):
    examples: list[str] = Field(description="A URL of each family to leave out, as a preview gives them.")


class Secret(_Body):
    value: str = Field(description="user:password, a token, a header on each line, or a cookies.txt.")


class Page(_Body):
    url: str


class Check(_Body):
    run: str | None = None
    patch: bool = Field(False, description="Also harvest what the pages lack.")


class NewExport(_Body):
    format: Literal["wacz", "warc", "inventory-csv", "changes-csv"] = "wacz"
    at: str | None = None
    start: str | None = Field(None, alias="from")
    urls: list[str] = []


class NoiseRule(_Body):
    css: str | None = None
    xpath: str | None = None
    pattern: str | None = None
    urls: list[str] = []


class NewMark(_Body):
    mark: Literal["seen", "important", "new"]
    lines: list[str] = Field([], description="Their ids. Without any, all that are still new.")
    note: str | None = None


class SignOff(_Body):
    note: str = ""


class Restriction(_Body):
    target: str
    reason: str
    all_addresses: bool = False


class Hold(_Body):
    reason: str
    target: str = "*"


class Account(_Body):
    role: Literal["viewer", "curator", "admin"] | None = None
    tags: list[str] | None = None
    password: str | None = None


class Label(_Body):
    label: str = ""


class NewToken(BaseModel):
    token: str


class Hosts(_Body):
    hosts: list[str]


class SiteOrder(BaseModel):
    id: str
    kind: str
    target: str
    reason: str
    lifted: str | None
    still_shown: list[str] = Field([], description="Other addresses of a page that has just been restricted.")

    @classmethod
    def of(cls, order: Order, still_shown: list[str] | None = None) -> "SiteOrder":
        known = {name: getattr(order, name) for name in ("id", "kind", "target", "reason", "lifted")}
        return cls(**known, still_shown=still_shown or [])


class Line(BaseModel):
    id: str
    label: str
    about: str
    title: str | None
    note: str
    urls: list[str]
    more: int
    mark: Mark | None

    @classmethod
    def of(cls, each: InboxLine) -> "Line":
        line = each.line
        urls = [line.page] if line.page else [member.change.url for member in line.members]
        told = {name: getattr(line, name) for name in ("label", "about", "title", "note", "more")}
        return cls(id=each.id, urls=urls, mark=each.mark, **told)


class RunReview(BaseModel):
    site: str
    run: str
    finished: datetime
    sentence: str
    alarms: list[str]
    lines: list[Line]
    more: int
    is_seen: bool
    signed_off: Mark | None
    other_marks: list[Mark]
    quality: str | None

    @classmethod
    def of(cls, review: Review) -> "RunReview":
        plain = {name: getattr(review, name) for name in cls.model_fields if name != "lines"}
        return cls(lines=list(map(Line.of, review.lines)), **plain)


class Inbox(BaseModel):
    total: int
    reviews: list[RunReview]


class Hit(BaseModel):
    url: str
    title: str | None
    first_seen: datetime
    last_seen: datetime
    standing: bool
    snippet: str
    last_snippet: str | None = Field(description="Of the last version, if that has a new one or lacks `snippet`.")
    versions: int


class SiteHits(BaseModel):
    site: str
    urls: int
    hits: list[Hit]
    unread: int
    is_partial: bool
    error: str | None


class Findings(BaseModel):
    is_done: bool = Field(description="If not, ask again for the rest.")
    searched: int
    total: int
    sites: list[SiteHits]

    @classmethod
    def of(cls, search: Search) -> "Findings":
        sites = [
            SiteHits(
                hits=[
                    Hit(
                        snippet="".join(period.snippet),
                        last_snippet="".join(period.last_snippet) if period.last_snippet else None,
                        **{name: getattr(period, name) for name in Hit.model_fields if "snippet" not in name},
                    )
                    for period in found.periods
                ],
                **{name: getattr(found, name) for name in SiteHits.model_fields if name != "hits"},
            )
            for found in search.found
        ]
        return cls(is_done=search.is_done, searched=search.searched, total=search.total, sites=sites)

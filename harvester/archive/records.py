"""What the log records. docs/reference/archive-format.md describes the same things as files."""

from dataclasses import dataclass, fields
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from harvester.times import stamp

ANSWER = "Harvester-Answer-To"
"""A WARC field that names the method, in a response that belongs to a rendering and is no capture."""


class Role(StrEnum):
    PAGE = "page"
    """Linked or listed: asked for while it is within the scope."""
    EMBED = "embed"
    """Needed by a page: asked for outside the scope too, where its links are not followed."""
    PLUMBING = "plumbing"
    """A robots.txt or a sitemap."""


class How(StrEnum):
    """How a run dealt with a URL whose state it left standing."""

    FETCHED = "fetched"
    NOT_MODIFIED = "not-modified"
    EQUIVALENT = "equivalent"
    ASSUMED = "assumed"
    FAILED = "failed"
    ABSENT = "absent"
    EXCLUDED = "excluded"
    DEFERRED = "deferred"

    @property
    def confirms(self) -> bool:
        return self in (How.FETCHED, How.NOT_MODIFIED, How.EQUIVALENT)


@dataclass(frozen=True, slots=True)
class Entry:
    """A change: the observation that gave a URL a new state. `n` numbers it within the archive."""

    n: int
    url: str
    time: datetime
    kind: str
    status: int
    record: str
    size: int
    sha256: str
    xxh3: str
    payload: str
    """The WARC-Payload-Digest."""
    since: datetime | None = None
    mime: str | None = None
    location: str | None = None
    coding: str | None = None
    original: int | None = None
    """For a revisit, the entry whose record holds the body."""
    extent: str | None = None
    plumbing: bool = False
    reading: str | None = None
    source: str | None = None
    """For an imported capture, the id of the other tool's record; empty if it had none."""
    source_digest: str | None = None
    seen_until: datetime | None = None
    """The last confirmation that came with an imported capture."""

    def to_json(self) -> dict[str, Any]:
        data = {
            name: value for name in _ENTRY_FIELDS if (value := getattr(self, name)) is not None and value is not False
        }
        data |= {"seen_until": stamp(self.seen_until)} if self.seen_until else {}
        return data | {"time": stamp(self.time), "since": self.since and stamp(self.since)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Entry":
        known = {name: value for name, value in data.items() if name in _ENTRY_FIELDS}
        known["time"] = datetime.fromisoformat(data["time"])
        known |= {name: datetime.fromisoformat(data[name]) for name in ("since", "seen_until") if data.get(name)}
        return cls(**known)


_ENTRY_FIELDS = dict.fromkeys(field.name for field in fields(Entry))


class Derived(NamedTuple):
    """A record that belongs to a rendering, and is no capture."""

    record: str
    sha256: str
    size: int


class Answer(NamedTuple):
    """What the site said to a script's POST or the like. `key` is a hash of the request."""

    method: str
    url: str
    key: str
    status: int
    mime: str | None
    part: Derived


@dataclass(frozen=True, slots=True)
class Rendering:
    """A page in a browser that was given the page and the `loaded` URLs as the archive had them at `time`."""

    url: str
    time: datetime
    dom: Derived
    screenshot: Derived | None
    loaded: tuple[str, ...]
    cut: str | None = None
    """Why it is not whole: a limit at which it was still loading, a URL that it never got, or that it is blank."""
    unchecked: bool = False
    """It also used an answer to a POST or the like, which no later run can confirm."""
    answers: tuple[Answer, ...] = ()
    may_pass: bool = False
    """Another try may give a whole one, though nothing has changed."""
    edition: int = 0
    """Of the renderer. Without one, rest was judged by the clock."""
    superseded: datetime | None = None
    """From an import: when another took its place that the export had to leave out."""

    @property
    def flaw(self) -> str | None:
        """`cut` as a sentence."""
        return self.cut and (self.cut if self.cut.startswith("it ") else f"it was still loading at {self.cut}")

    @property
    def parts(self) -> list[Derived]:
        return [self.dom, *filter(None, [self.screenshot]), *(answer.part for answer in self.answers)]

    def has_new_answers(self, before: "Rendering | None") -> bool:
        """An answer may differ each time in what nobody sees, so the page must have come out otherwise too."""
        old = {each.part.sha256 for each in before.answers} if before else set()
        is_same = before is not None and before.dom.sha256 == self.dom.sha256
        return not is_same and any(each.part.sha256 not in old for each in self.answers)

    def to_json(self) -> dict[str, Any]:
        data = {key.name: value for key in fields(self) if (value := getattr(self, key.name))}
        parts = {name: value._asdict() for name, value in data.items() if isinstance(value, Derived)}
        answers = [each._asdict() | {"part": each.part._asdict()} for each in self.answers]
        times = {name: stamp(value) for name, value in data.items() if isinstance(value, datetime)}
        return data | parts | ({"answers": answers} if answers else {}) | times

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Rendering":
        screenshot = Derived(**data["screenshot"]) if "screenshot" in data else None
        own = (data["url"], datetime.fromisoformat(data["time"]), Derived(**data["dom"]), screenshot)
        answers = tuple(Answer(**each | {"part": Derived(**each["part"])}) for each in data.get("answers", ()))
        rest: dict[str, Any] = {
            name: data[name] for name in ("cut", "unchecked", "may_pass", "edition") if name in data
        }
        rest |= {"superseded": datetime.fromisoformat(data["superseded"])} if "superseded" in data else {}
        return cls(*own, tuple(data.get("loaded", ())), answers=answers, **rest)


class Check(NamedTuple):
    """`entry` is the state that was left standing; it is None for a URL that was never captured."""

    url: str
    entry: int | None
    how: How
    time: datetime
    reason: str | None = None


class Notes(NamedTuple):
    """What a later run needs to know about a URL. The log holds them whole, whenever they change."""

    role: str = Role.PAGE
    depth: int = 0
    hops: int = 0
    """How many redirects led here."""
    nesting: int = 0
    """How many embedded resources lie between a page and this one."""
    sprawl: bool = False
    """It was found on a page that only repeats others."""
    listed: bool = False
    lastmod: str | None = None
    """What the sitemap said when the URL last answered."""
    etag: str | None = None
    last_modified: str | None = None
    equivalent: bool = False
    """The last body, and so the validators, differed from the stored one in noise."""
    unread: bool = False
    """The links of the stored capture have yet to be taken."""
    dead_since: str | None = None
    asked: str | None = None
    """When a dead URL was last asked for. Cleared when a new link or listing revives it."""
    tried: str | None = None
    """When it last failed, in a run that had to choose among URLs."""
    restless: int = 0
    """The last run in which it changed alone without its `lastmod` moving."""
    category: str | None = None
    """Only where its role and media type do not tell it."""
    page_until: int = 0
    """The entry with which a page became a mere copy of another."""
    copy: bool = False
    """It is an alternate because it names another page as canonical, and says the same."""
    of: str | None = None
    """What named it: an alternate's page, or the page or style sheet that a URL was found in."""
    steady: bool = False
    """Only style sheets, playlists, manifests and tools embed it."""
    immutable: bool = False
    """The server says that it never changes."""
    hints: dict[str, str] | None = None
    """What each source of hints said when the URL last answered, unless only a sitemap spoke of it."""
    due: bool = False
    """It has left the sitemap, or what it belongs to has changed, since it last answered."""
    refused: bool = False
    """It last answered 401 or 403, or has only ever given an error, and that has been reported."""
    mentioned: bool = False
    """Nothing shows it or links to it. It is only named, as a preview image or an enclosure is."""
    doubted: int = 0
    """How many runs in a row have met an answer that may not be the page."""
    referer: bool | None = None
    """Whether a link needs a Referer, if that has been tried."""
    headers: dict[str, str] | None = None
    """Those that a page's script asks for it with."""

    def to_json(self) -> dict[str, Any]:
        return {
            name: value for name, value, default in zip(self._fields, self, _NO_NOTES, strict=True) if value != default
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Notes":
        return cls(**{name: value for name, value in data.items() if name in cls._field_defaults})


_NO_NOTES = Notes()


class Place(NamedTuple):
    """Where a record's gzip member lies. Never in the log: the index finds it again by record id."""

    file: str
    offset: int
    length: int

    def __str__(self) -> str:
        return f"{self.file}:{self.offset}"

"""The segments of a DASH presentation (ISO/IEC 23009-1). Most are not written out, but made from a template."""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import count

from lxml import etree

from harvester.content import markup
from harvester.content.uses import Reference, Use
from harvester.urls import join, resolve

_Element = etree._Element

_LIVE = re.compile(r"""<(?:\w+:)?MPD\s[^<>]*?\btype\s*=\s*["']dynamic""")
_DURATION = re.compile(r"P(?:0+Y)?(?:0+M)?(?:(\d{1,9})D)?(?:T(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:([\d.]{1,30})S)?)?")
_IDENTIFIER = re.compile(r"\$(RepresentationID|Bandwidth|Number|Time|)(?:%0(\d{1,2})d)?\$")
_BASE = re.compile(r"<(?:\w+:)?BaseURL(?:\s[^<>]*+)?>\s*+([^<\s]++)")
_ADDRESS = re.compile(r"""\s(?:media|initialization|sourceURL)\s*+=\s*+["']([^"'<]++)""")


def is_live(text: str) -> bool:
    return bool(_LIVE.search(text))


def files(url: str, text: str) -> Iterator[str]:
    """Need not end, and gives `url` for what names no file. Raises ValueError where the manifest makes no sense."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(text.lstrip("\ufeff \t\r\n").encode(errors="replace"), parser)
        for period, seconds in _periods(root):
            for group in period.iterfind("{*}AdaptationSet"):
                for version in group.iterfind("{*}Representation"):
                    base, names = _base(url, [root, period, group, version]), _names([period, group, version], seconds)
                    yield from (resolve(base, name) or url for name in names)
    except (etree.XMLSyntaxError, ArithmeticError) as error:
        raise ValueError(str(error)) from None


def references(text: str) -> Iterator[Reference]:
    """What has to change when the files move: the outermost base, or without one each address or template's folder."""
    bases = list(_BASE.finditer(text))
    for match in bases or _ADDRESS.finditer(text):
        written = match[1]
        if "$" in written:
            written = written[: written.rfind("/", 0, written.index("$")) + 1]
        if written.startswith(("/", "http://", "https://")) or not (bases or written.endswith("/")):
            yield Reference(Use.PREFIX, markup.unescape(written), match.start(1), match.start(1) + len(written))


def _periods(root: _Element) -> Iterator[tuple[_Element, Fraction | None]]:
    periods, start = root.findall("{*}Period"), Fraction(0)
    for period, following in zip(periods, [*periods[1:], None], strict=False):
        start = _seconds(period.get("start")) or start
        end = _seconds(root.get("mediaPresentationDuration") if following is None else following.get("start"))
        seconds = _seconds(period.get("duration")) or (end and end - start)
        yield period, seconds
        start += seconds or 0


def _seconds(duration: str | None) -> Fraction | None:
    if not (match := _DURATION.fullmatch(duration or "")):
        return None
    units = zip(match.groups(), (86400, 3600, 60, 1), strict=True)
    return sum((Fraction(number or 0) * unit for number, unit in units), Fraction(0))


def _base(url: str, levels: list[_Element]) -> str:
    """Further bases on one level are mirrors."""
    for level in levels:
        url = join(url, (level.findtext("{*}BaseURL") or "").strip()) or url
    return url


def _names(levels: list[_Element], seconds: Fraction | None) -> Iterator[str]:
    """Each level inherits from those above it."""
    kinds = ("SegmentBase", "SegmentList", "SegmentTemplate")
    parts = [part for level in levels for kind in kinds if (part := level.find(f"{{*}}{kind}")) is not None]
    given = {name: value for part in parts for name, value in part.items()}
    values = {"RepresentationID": levels[-1].get("id", ""), "Bandwidth": levels[-1].get("bandwidth", ""), "": "$"}
    if "initialization" in given:
        yield _filled(given["initialization"], values)
    yield from (each.get("sourceURL", "") for each in _innermost(parts, "{*}Initialization"))
    if "media" in given:
        times = _times(_innermost(parts, "{*}SegmentTimeline/{*}S"), given, seconds)
        for number, time in zip(count(int(given.get("startNumber", 1))), times):
            if number > int(given.get("endNumber", number)):
                return
            yield _filled(given["media"], values | {"Number": str(number), "Time": str(time)})
    else:
        yield from [each.get("media", "") for each in _innermost(parts, "{*}SegmentURL")] or [""]


def _innermost(parts: list[_Element], path: str) -> list[_Element]:
    return next((found for part in reversed(parts) if (found := part.findall(path))), [])


def _times(timeline: list[_Element], given: dict[str, str], seconds: Fraction | None) -> Iterator[int]:
    """When each segment starts, in the template's own unit."""
    time, offset = 0, int(given.get("presentationTimeOffset", 0))
    end = offset + math.ceil((seconds or 0) * int(given.get("timescale", 1)))
    if not timeline:
        if "duration" in given and not seconds:
            raise ValueError("it does not say how long it is")
        yield from range(offset, end, int(given["duration"])) if "duration" in given else [offset]
    for run, following in zip(timeline, [*timeline[1:], None], strict=False):
        time, step, repeats = int(run.get("t", time)), int(run.get("d", 0)), int(run.get("r", 0))
        until = end if following is None else int(following.get("t", end))
        starts = range(time, until if repeats < 0 else time + step * (repeats + 1), step)
        yield from starts
        time += step * len(starts)


def _filled(template: str, values: dict[str, str]) -> str:
    return _IDENTIFIER.sub(lambda match: values.get(match[1], "").zfill(int(match[2] or 0)), template)

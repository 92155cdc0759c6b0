"""Families of URLs: those that a site makes from one template. Each is named by a pattern that `exclude` takes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from harvester.urls import Patterns, normalise, site_of, target_of

_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|cfm|pl|do)$", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-zA-Z]\w{1,4}$")
_MOST_NAMES = 3
FAMILY = "family:"


def parameters(url: str) -> list[tuple[str, str]]:
    """The query's names and values, as they are written."""
    query = url.partition("?")[2]
    return [(name, value) for name, _, value in (pair.partition("=") for pair in query.split("&")) if name]


def family_of(url: str) -> str:
    """Such as `/news/*/*.html`, or `/index.php?title=*&action=*`."""
    path, _, query = target_of(url).partition("?")
    names = list(dict.fromkeys(re.sub(r"\d+", "*", name) for name, _ in parameters(url)))
    if not query:
        return _shape(path, keep_last=False)
    if "=" not in query:
        return f"{_shape(path, keep_last=True)}?*"
    return f"{_shape(path, keep_last=True)}?" + "&".join(f"{name}=*" for name in names[:_MOST_NAMES])


def _shape(path: str, *, keep_last: bool) -> str:
    segments = path.removesuffix("/").split("/")
    *folders, last = ["*" if re.search(r"\d", each) and not _SCRIPT.search(each) else each for each in segments]
    if not _SCRIPT.search(last) and len(segments) > (1 if not keep_last else 2):
        extension = _EXTENSION.search(segments[-1])
        last = "*" + (extension[0] if extension else "")
    return "/".join([*folders, last]) + "/" * path.endswith("/")


def family_pattern(url: str) -> str:
    """Excludes exactly its family on its host. As a plain pattern, `/*` would take every deeper URL too."""
    return FAMILY + site_of(url) + family_of(url)


class Excludes(Patterns):
    def __init__(self, patterns: Collection[str]) -> None:
        self._families = {_as_family(each.removeprefix(FAMILY)) for each in patterns if each.startswith(FAMILY)}
        super().__init__(each for each in patterns if not each.startswith(FAMILY))

    def __bool__(self) -> bool:
        return bool(self._families) or super().__bool__()

    def match(self, url: str) -> bool:
        if super().match(url):
            return True
        return bool(self._families) and not self._families.isdisjoint(
            (site_of(url) + (family := family_of(url)), family)
        )


def _as_family(typed: str) -> str:
    """It may be typed as a URL, or without a host, and then holds on all."""
    url = normalise(typed) if typed.startswith(("http://", "https://")) else None
    return site_of(url) + family_of(url) if url else typed


def suggest_excludes(unwanted: Iterable[str], wanted: Collection[str], most: int = 3) -> list[tuple[str, int]]:
    """The few patterns that match most of `unwanted` and nothing that is `wanted`, each with its count."""
    left = list(unwanted)
    counts = Counter(pattern for url in left for pattern in _patterns_for(url))
    chosen: list[tuple[str, int]] = []
    for pattern, count in sorted(counts.items(), key=lambda each: (-each[1], len(each[0])))[:50]:
        matches = Patterns([pattern]).match
        # One that adds little to those before it is not worth a line of the settings.
        if len(chosen) < most and 2 * sum(map(matches, left)) > count and not any(map(matches, wanted)):
            chosen.append((pattern, count))
            left = [url for url in left if not matches(url)]
    return chosen


def _patterns_for(url: str) -> set[str]:
    path, mark, _ = target_of(url).partition("?")
    folders = [path[: at + 1] + "*" for at, each in enumerate(path) if at and each == "/"][:3]
    queries = [f"{path}?*", *(f"/*?*{name}=*" for name, _ in parameters(url)[:_MOST_NAMES])] if mark else []
    return {*folders, *queries, family_of(url)}

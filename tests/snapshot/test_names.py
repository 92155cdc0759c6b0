import re
import unicodedata
from pathlib import PurePosixPath, PureWindowsPath

from hypothesis import given, settings
from hypothesis import strategies as st

from harvester.snapshot.names import assign
from harvester.urls import normalise

HOME = "https://a.test/"
PIECES = [
    *(
        "a",
        "A",
        "a.html",
        "index.html",
        "é",
        "e\u0301",
        "ß",
        "SS",
        "con",
        "NUL.txt",
        "com1",
        "x" * 300,
        "字" * 120,
        "~",
    ),
    *("/", "/", "/", ".", "%2e%2e", "%2F", "%5C", "%00", "%ff", ":", "*", "%20", "?", "?q", "_harvester", "_hosts"),
]
PATHS = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)
URLS = st.builds(
    lambda origin, path: normalise(origin + path), st.sampled_from([HOME, "http://a.test/", "http://[::1]:8/"]), PATHS
)
TYPES = st.sampled_from(["text/html", "text/css", "text/plain", "image/png", None])


@settings(max_examples=300)
@given(st.dictionaries(URLS, TYPES, max_size=25))
def test_names_are_safe_everywhere_and_never_collide(resources):
    names = assign(list(resources.items()), HOME)
    assert names.keys() == resources.keys()
    folded = [unicodedata.normalize("NFD", name).casefold() for name in names.values()]
    folders = {str(parent) for name in folded for parent in PurePosixPath(name).parents}
    assert len(set(folded)) == len(folded)
    assert not {*folded, "snapshot-manifest.json"} & folders
    assert not {"snapshot-manifest.json", "_harvester/missing.html"} & set(folded)
    for name in names.values():
        assert len(name) <= 200
        for part in name.split("/"):
            assert part
            assert len(part.encode()) <= 255
            assert not re.search(r'[<>:"\\|?*\0-\x1f]|[. ]$', part)
            assert not PureWindowsPath(part).is_reserved()


def test_plain_urls_keep_plain_names_and_text_stays_text():
    types = {"": "text/html", "a": "text/html", "a/": "text/html", "s.css": "text/css", "raw.html": "text/plain"}
    names = assign(
        [(HOME + path, mime) for path, mime in types.items()] + [("https://cdn.test/x.png", "image/png")], HOME
    )
    assert list(names.values()) == [
        "index.html",
        "a.html",
        "a/index.html",
        "s.css",
        "raw.html.txt",
        "_hosts/cdn.test/x.png",
    ]

"""The quick ways to a URL give what the general ones do."""

import random

from harvester.content.links import find_links
from harvester.content.rewrite import Rewriter
from harvester.content.text import Text
from harvester.content.uses import Use
from harvester.urls import normalise, resolve
from tests.content.markup_samples import page, reference

BASES = ("https://a.test/dir/page.html?q", "http://a.test/", "http://A.test:80/other/")
ORIGINS = ("http://a.test", "https://a.test:8443", "http://a.test:80", "http://0x7f.1", "http://xn--", "http://:")


def rewritten_urls(url, text):
    seen = set()

    def target(url, use):
        if use not in (Use.FORM, Use.BEACON):
            seen.add(url.partition("#")[0])
        return url

    Rewriter(url, text, target).rewritten("html")
    return seen


def test_what_is_found_is_what_is_rewritten():
    total = 0
    for seed in range(1500):
        url, text = BASES[seed % len(BASES)], Text(page(seed), "utf-8", "utf-8")
        found, rewritten = set(find_links(url, text, "html")), rewritten_urls(url, text)
        # Under a <base>, a bare fragment leads elsewhere, so it is rewritten. It is not followed.
        assert found <= rewritten if "<base" in text.text else found == rewritten, text.text
        total += len(found)
    assert total > 2000


def test_a_url_that_looks_normal_is_normal():
    rng = random.Random(1)
    for _ in range(5000):
        url = f"{rng.choice(ORIGINS)}/{reference(rng)}"
        assert normalise(url) == resolve("about:blank", url)

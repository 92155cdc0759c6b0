"""A templated site with sections, whose sitemap follows its pages unless a test says otherwise."""

import random
from datetime import UTC, datetime, timedelta


class Publisher:
    def __init__(self, site, sections=(("docs", 40),), seed=1):
        self.site, self.rng = site, random.Random(seed)
        self.words = ["".join(self.rng.choices("aeioubdfgklmnprst", k=self.rng.randint(3, 8))) for _ in range(2000)]
        self.texts = {"/": self.prose()}
        for name, count in sections:
            self.texts |= {f"/{name}/{page}": self.prose() for page in ["", *(f"{n}.html" for n in range(1, count))]}
        self.footer = lambda path: "Small print"
        self.extra = lambda path: ""
        self.dates = {}
        self._published = set()
        self._clock = datetime(2025, 1, 1, tzinfo=UTC)
        self.publish()

    def prose(self, words=120):
        title, text = (" ".join(self.rng.choices(self.words, k=count)) for count in (3, words))
        return f"<h1>{title}</h1><p>{text}</p>"

    def render(self, path):
        return (
            '<!doctype html><title>Site</title><nav><a href="/">Home</a></nav>'
            f"<main>{self.texts[path]}</main><footer>{self.footer(path)}</footer>{self.extra(path)}"
        )

    def publish(self, *, honest=True):
        for path in self._published - self.texts.keys():
            self.site.pop(path, None)
            self.dates.pop(path)
        for path in self.texts:
            page = self.render(path)
            if path not in self.dates or (honest and page != self.site.get(path)):
                self._clock += timedelta(hours=1)
                self.dates[path] = self._clock.isoformat()
            self.site[path] = page
        self._published = set(self.texts)
        self.site.list(self.dates)
        self.site.hits.clear()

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


def pdf(*lines):
    stream = "BT /F 12 Tf 14 TL 20 70 Td " + " T* ".join(f"({line}) Tj" for line in lines) + " ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    return f"{body}xref\n0 6\n{table}trailer<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"

"""Processor time to learn a page's noise and compare its versions, at one size and at ten times that size.

Exits 1 if any step grows much faster than the page. Give names of shapes to run only those.
"""

import gc
import json
import random
import sys
import time
from base64 import b64encode
from collections.abc import Callable, Iterator

from harvester.changes.impostors import signature_of
from harvester.changes.noise.learning import differ_only_unseen, learn, suggest
from harvester.changes.noise.rules import Noise
from harvester.changes.versions import Version, extent
from harvester.http.head import parse_head

ITEMS = 1000
WORST_GROWTH = 30
"""Linear work grows 10 times, and quadratic work 100 times."""
LEAST_SECONDS = 0.1

_HEAD = parse_head(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
_random = random.Random(1)


def token(length: int = 16) -> str:
    return _random.randbytes(length).hex()[:length]


def half_steady(number: int) -> str:
    return token() if number % 2 else f"{number * 0x9E3779B97F4A7C15 % 2**64:016x}"


def word(number: int) -> str:
    return "".join(chr(97 + int(digit)) for digit in str(number))


def each(item: Callable[[int], str], around: str = "<main>{}</main>") -> Callable[[int], str]:
    return lambda size: around.format("".join(map(item, range(size))))


def nested(start: str, end: str) -> Callable[[int], str]:
    return lambda size: (start + "<a href=/>Home</a> and some words " * 10) * (size // 20) + end * (size // 20)


SCRIPT = "<p>Catalogue<script>{}</script>"
SHAPES: dict[str, Callable[[int], str]] = {
    "signed-urls-in-json": each(lambda n: json.dumps({"id": n, "img": f"/x/{n}.jpg?sig={token()}"}), SCRIPT),
    "tokens-in-script": each(lambda n: f'var {word(n)} = "{token()}";', SCRIPT),
    "half-steady-script": each(lambda n: f'{word(n)}({{key: "{half_steady(n)}"}});', SCRIPT),
    "signed-images": each(lambda n: f'<img src="/{word(n)}.jpg?v={token()}" alt="{n}">'),
    "half-steady-images": each(lambda n: f'<img src="/{word(n)}.jpg?v={half_steady(n)}">'),
    "one-srcset": each(lambda n: f"/{n}.jpg?v={token()} {n}w,", '<p>Picture<img srcset="{}">'),
    "generated-ids": each(lambda n: f'<p id="x{(name := token(12 + n % 50))}"><a href="#x{name}">{n}</a>'),
    "one-long-token": lambda size: f'<p>Form<a href="/{token(50 * size)}?v={token()}" data-x="{token(50 * size)}">',
    "long-state": each(lambda n: b64encode(_random.randbytes(48)).decode(), '<p>Form<input type=hidden value="{}">'),
    "many-attributes": each(lambda n: f' data-{word(n)}="{token()}"', "<p{}>Words"),
    "titled-links": each(lambda n: f'<li><a href="#{n}" title="{n}">{n}</a><img src="{n}" alt="{n}">'),
    "frames-and-classes": each(lambda n: f'<nav>{n}</nav><aside>{n}</aside><p class="c">{n}</p>', "<body>{}"),
    "many-mains": each(lambda n: f'<div id="main" role="main"><link href="{n}"><script>{n}</script></div>', "{}"),
    "long-head": each(lambda n: f'<link href="{n}"><script>{n}</script>', "<head>{}</head><p>Words"),
    "nested-menus": nested('<div class="menu"><article>', "</article></div>"),
    "nested-navigation": nested('<div class="nav"><h1><a>Site</a></h1>', "</div><article></article>"),
    "nested-pre": nested("<pre>", "</pre>"),
    "visible-tokens": each(lambda n: f"<p>{token()}</p>"),
}


def steps(shape: Callable[[int], str], size: int) -> Iterator[tuple[str, float]]:
    def version(noise: Noise, footer: str = "") -> Version:
        return Version("https://example.org/", _HEAD, (shape(size) + footer).encode(), noise)

    gc.collect()
    start = time.process_time()
    texts = [quiet.unlearned for _ in range(3) if (quiet := version(Noise()).quiet)]
    rules = learn(texts, learn(texts))
    differ_only_unseen(texts, "html")
    suggest(texts)
    yield "learning", (learned := time.process_time()) - start
    noise = Noise(learned=rules)
    old, new = version(noise), version(noise, "<footer>New</footer>")
    extent(old, new)
    signature_of(new)
    yield "comparing", time.process_time() - learned


def main() -> int:
    gc.disable()  # As good as off in a harvest too.
    too_slow = 0
    for name in sys.argv[1:] or SHAPES:
        small, large = (dict(steps(SHAPES[name], size)) for size in (ITEMS, 10 * ITEMS))
        for step, seconds in large.items():
            growth = seconds / small[step]
            too_slow += (is_slow := growth > WORST_GROWTH and seconds > LEAST_SECONDS)
            print(f"{name:20} {step:10} {small[step]:6.2f} s {seconds:6.2f} s {growth:5.1f} times", "SLOW" * is_slow)
    return int(too_slow > 0)


if __name__ == "__main__":
    sys.exit(main())

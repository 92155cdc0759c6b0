"""Seeded pages of links, in the forms that a shortcut could read otherwise than the general way."""

import random

_STARTS = ("", "", "", "/", "/", "//", "../", "./", "http://a.test/", "https://b.test", "http:", "#", "?", " ", "\\")
_PARTS = (
    *("a", "b.html", "c.png", "d/", "/", "#x") * 4,
    *(".", "..", "%2e", "%2E/", "%41", ":", "@", "'", "(", ")", "|", "^", "`", "[", "{{", "${", "<%", ">", "=", ";"),
    *(" ", "\t", "\n", "\xa0", "é", "\udce9", "?q", "?do=edit", "?do=x", "&amp;", "&#35;", "&#123;{", "#", "x" * 400),
)
_TAGS = ("a",) * 12 + ("A", "p", "span", "b", "br", "img", "area", "link", "base", "form", "td", "iframe", "meta")
_HOLDERS = ("href",) * 10 + ("HREF", "src", "srcset", "data-src", "aria-lazy", "xlink:href", "class", "title")
_OTHERS = ('class="c"', 'title="a > (b)"', 'rel="nofollow"', 'rel="icon"', "id=i", 'style="color: url(s.png)"', "/")
_BETWEEN = ("text", "</a>", "\n", "<p>", '<span class="s">') * 6 + (
    *("<!--", "-->", "<script>", "</script>", "<style/>", "<title>", "</TITLE>", "<", ">", '"', '<p class="', "<?x"),
    """<iframe srcdoc='<a href="/framed"><a href="framed.html#x">'>""",
)


def reference(rng):
    return rng.choice(_STARTS) + "".join(rng.choices(_PARTS, k=rng.randint(0, 3)))


def page(seed):
    rng = random.Random(seed)
    references = [reference(rng) for _ in range(4)]
    return "".join(_tag(rng, references) + rng.choice(_BETWEEN) for _ in range(rng.randint(1, 10)))


def _tag(rng, references):
    quote = rng.choice(('"',) * 8 + ("'", ""))
    attributes = [
        f"{rng.choice(_HOLDERS)}={quote}{rng.choice(references)}{quote}" for _ in range(rng.choice((1, 1, 2)))
    ]
    attributes += rng.choices(_OTHERS, k=rng.choice((0, 0, 1, 2)))
    rng.shuffle(attributes)
    return f"<{rng.choice(_TAGS)} {' '.join(attributes)}>"

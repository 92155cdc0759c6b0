"""Seeded titles and paragraphs that read, and compress, roughly as English does."""

import random

CATEGORIES = ("News", "History", "Planning", "Nature", "Events")
TAGS = ("budget", "schools", "river", "transport", "volunteers", "heritage", "weather", "housing")


def _words(text):
    return text.split()


_ADJECTIVES = _words("""ancient annual busy careful coastal crowded distant early eastern empty famous forgotten
    generous hidden local modest narrow northern old patient private public quiet rare rural small southern steep
    temporary unusual western wooden""")
_NOUNS = _words("""abbey bakery bridge canal chapel choir clinic college committee cottage council estuary factory farm
    ferry festival forest fountain gallery garden harbour hospital island journal kitchen library lighthouse market
    meadow mill museum observatory orchard parish quarry railway reservoir school society station theatre tower
    tunnel valley village vineyard warehouse workshop""")
_VERBS = _words("""admired approved bought built closed described discovered enlarged flooded funded inherited inspected
    joined measured mentioned opened opposed painted photographed praised protected rebuilt recorded repaired
    replaced sheltered supplied supported surveyed visited""")
_PEOPLE = _words("""architects builders children engineers farmers historians musicians neighbours nurses officials
    pilgrims residents sailors students teachers traders travellers visitors weavers writers""")
_PLACES = _words("above across behind below beside beyond inside near opposite outside")
_SENTENCES = (
    "The {adjective} {noun} {place} the {other} was {verb} by {people} in {year}.",
    "Many {people} {verb} the {noun}, although the {adjective} {other} had more to offer.",
    "By {year}, some {number} {people} had {verb} the {adjective} {noun}.",
    "Nobody knows why the {people} {verb} a {noun} so far from the {other}.",
    "When the {noun} was {verb}, the {people} met {place} the {adjective} {other} instead.",
    "It took {number} weeks before the {adjective} {noun} could be {verb} again.",
    "According to the {people}, the {noun} and the {other} were never {verb} together.",
    "There is still a path {place} the {noun}, which {adjective} {people} once {verb}.",
)


class Prose:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._titles = set()

    def title(self):
        """Never the same one twice."""
        while (title := self._fill("{adjective} {noun} {place} the {other}").capitalize()) in self._titles:
            pass
        self._titles.add(title)
        return title

    def paragraph(self):
        return " ".join(map(self._fill, self._random.sample(_SENTENCES, self._random.randint(3, 6))))

    def text(self):
        """Paragraphs, with a blank line between them."""
        return "\n\n".join(self.paragraph() for _ in range(self._random.randint(3, 7)))

    def _fill(self, pattern):
        pick = self._random.choice
        noun, other = self._random.sample(_NOUNS, 2)
        words = {"adjective": _ADJECTIVES, "verb": _VERBS, "people": _PEOPLE, "place": _PLACES}
        numbers = {"year": range(1780, 1990), "number": range(12, 90)}
        return pattern.format(noun=noun, other=other, **{name: pick(each) for name, each in (words | numbers).items()})

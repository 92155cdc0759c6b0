"""The site's platform, its API and its feeds, as its home page last told them."""

from dataclasses import asdict

from harvester.config.settings import Settings
from harvester.content.relations import relations_of
from harvester.harvest.ledger import Ledger
from harvester.http.head import Head
from harvester.platforms.choice import built_in, chosen, recognised
from harvester.platforms.profile import Profile

_MOST_FEEDS = 3
_SEARCHED = 200_000


class Platform:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._ledger, self._chosen = ledger, chosen(settings)
        name = (ledger.site("platform") or {}).get("name")
        self.profile = self._chosen or next((each for each in built_in().values() if each.name == name), None)
        self.home: str | None = None
        """The page that this run has learned from."""
        self._note()

    @property
    def api(self) -> str | None:
        api: str | None = self._ledger.site("api")
        return api if self.profile and self.profile.hints else None

    @property
    def feeds(self) -> list[str]:
        return list(self._ledger.site("feeds") or [])

    def learn(self, url: str, head: Head, body: bytes, *, is_seed: bool) -> None:
        """A page that shows no platform may be a night's notice, so it does not undo the one that is known."""
        self.home, relations = url, relations_of(url, head, body)
        self.profile = self._chosen or recognised((head.raw + body[:_SEARCHED]).decode("latin-1")) or self.profile
        if self.profile and (api := relations.named.get(self.profile.api.lower()) if self.profile.api else url):
            self._ledger.note_site("api", api if self.profile.hints else None)
        if is_seed:
            self._ledger.note_site("feeds", relations.feeds[:_MOST_FEEDS] or None)
        self._note()

    def _note(self) -> None:
        self._ledger.note_site("platform", _described(self.profile) if self.profile else None)


def _described(profile: Profile) -> dict[str, object] | None:
    """Readers compare under the same noise rules, and may not have the profile's file."""
    rules = [asdict(rule) | {"urls": list(rule.urls)} for rule in profile.noise]
    noise = [{name: value for name, value in rule.items() if value} for rule in rules]
    return None if profile.name == "none" else {"name": profile.name, "tested": profile.tested, "noise": noise}

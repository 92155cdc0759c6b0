"""Whether a watched phrase came or went, by the rules of search."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from harvester.archive.bodies import Stored
from harvester.content.documents import MAY_BE_DOCUMENT, VAGUE, is_document
from harvester.content.phrases import has_phrase, phrase_tokens, unquoted
from harvester.content.readings import searchable_document, searchable_page
from harvester.content.text import is_text
from harvester.errors import HarvesterError, UsageError
from harvester.harvest.captures import Captures
from harvester.harvest.progress import Warn


class PhraseWatch:
    def __init__(self, phrases: Iterable[str], captures: Captures, warn: Warn) -> None:
        self._captures, self._warn = captures, warn
        self._wanted: dict[str, list[str]] = {}
        for phrase in phrases:
            try:
                self._wanted[unquoted(phrase)] = phrase_tokens(phrase)
            except UsageError as error:
                warn(f'"{phrase[:40]}" cannot be watched: {error}')

    def alarms(self, stored: Stored) -> Iterator[str]:
        """A page that moved is compared across the move, once."""
        url = stored.entry.url
        if url in self._arrivals:
            return
        now = self._captures.stored(self._captures.moves.get(url)) or stored
        where = url if now is stored else f"{url}, which moved to {now.entry.url}"
        old, new = self._found(self._captures.before(stored.entry)), self._found(now)
        for phrase in self._wanted:
            if old and phrase in old and new is None:
                yield f'"{phrase}" may be gone from {where}: the new version cannot be searched'
            elif old and phrase in old and phrase not in (new or ()):
                yield f'"{phrase}" is gone from {where}'
            elif new and phrase in new and phrase not in (old or ()):
                yield f'"{phrase}" has appeared on {where}'

    @cached_property
    def _arrivals(self) -> set[str]:
        """The new URLs of moves that are told at their old ones."""
        left = ((self._captures.stored(old), new) for old, new in self._captures.moves.items())
        return {new for old, new in left if old and self._captures.is_of_this_run(old.entry.n)}

    def _found(self, stored: Stored | None) -> set[str] | None:
        """None if nobody can say."""
        if stored is None or stored.entry.kind == "deleted" or stored.entry.location:
            return set()
        try:
            text = self._text(stored)
        except HarvesterError as error:
            self._warn(f"{stored.entry.url} cannot be searched for the watched phrases: {error}")
            return None
        return {phrase for phrase, wanted in self._wanted.items() if has_phrase(text, wanted)}

    def _text(self, stored: Stored) -> str:
        mime = stored.entry.mime
        if not is_text(mime) and mime not in (None, *MAY_BE_DOCUMENT):
            return ""
        if (version := self._captures.version(stored)) is None:
            if mime in (None, *VAGUE):
                return ""
            raise HarvesterError("it is damaged, or larger than the limit `page_size`")
        if version.page:
            return searchable_page(version.page)
        if version.quiet:
            return version.quiet.text
        return searchable_document(mime, version.body) if is_document(mime, version.body) else ""

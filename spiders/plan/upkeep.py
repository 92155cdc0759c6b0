"""What is held has to be looked at again when the rules that it was taken under have changed."""

from harvester.archive.records import Role
from harvester.config.settings import Limits, Settings
from harvester.content.syntaxes import may_name_files
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.scope import Scope

_EDITION = 2
"""Raise it when more kinds of links are found, so that what archives already hold is read again."""


def adapt_to_noise_rules(ledger: Ledger, settings: Settings) -> None:
    """What was noise under other rules may be a change now, and a 304 would hide it."""
    rules = [list(map(str, settings.noise)), settings.keep_noise, settings.learn_noise]
    if ledger.site("noise_rules") != rules:
        for known in ledger.having("equivalent"):
            if known.notes.equivalent:
                ledger.note(known, etag=None, last_modified=None, lastmod=None)
        ledger.note_site("noise_rules", rules)


def adapt_to_scope(ledger: Ledger, scope: Scope) -> None:
    """Links that were passed over under another scope may be wanted now."""
    if ledger.site("scope") != scope.signature():
        for known in ledger.live():
            if known.notes.role != Role.PLUMBING:
                ledger.note(known, unread=True)
        ledger.note_site("scope", scope.signature())


def adapt_to_kinds_of_links(ledger: Ledger, captures: Captures, limits: Limits, parser: str | None) -> None:
    """`parser` names a spider of the user's that has a `parse`."""
    if ledger.site("links") != (signature := [_EDITION, limits.stream_segments, *filter(None, [parser])]):
        for known in ledger.live():
            stored = None if known.notes.unread else captures.stored(known.url)
            if stored and (parser or may_name_files(stored.entry.mime, known.url)):
                ledger.note(known, unread=True)
        ledger.note_site("links", signature)

"""The signature of a page that was received, or of one that is held."""

from harvester.archive.bodies import Stored
from harvester.changes.impostors import Gist, gist_of, redirect_gist
from harvester.harvest.captures import Captures
from harvester.harvest.observation import Observation


def received_gist(captures: Captures, observation: Observation) -> Gist | None:
    if observation.location:
        return redirect_gist(observation.url, observation.location)
    version = captures.received(observation)
    return gist_of(version) if version else None


def stored_gist(captures: Captures, stored: Stored) -> Gist | None:
    if stored.entry.location:
        return redirect_gist(stored.entry.url, stored.entry.location)
    version = captures.version(stored)
    return gist_of(version) if version else Gist(stored.entry.url, key=stored.entry.sha256)

"""The signature of a page that was received, or of one that is held."""

from harvester.archive.bodies import Stored
from harvester.changes.impostors import PageSignature, redirect_signature, signature_of
from harvester.harvest.captures import Captures
from harvester.harvest.observation import Observation


def received_signature(captures: Captures, observation: Observation) -> PageSignature | None:
    if observation.location:
        return redirect_signature(observation.url, observation.location)
    version = captures.received(observation)
    return signature_of(version) if version else None


def stored_signature(captures: Captures, stored: Stored) -> PageSignature | None:
    if stored.entry.location:
        return redirect_signature(stored.entry.url, stored.entry.location)
    version = captures.version(stored)
    return signature_of(version) if version else PageSignature(stored.entry.url, key=stored.entry.sha256)

"""The released name of `spiders.workers`."""

from spiders.workers import channel, client, roster, worker

__all__ = ["channel", "client", "roster", "worker"]

"""Certificate chains. A run's log has each once, and a record names its own by hash, so rewriting WARCs loses none."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

from harvester.archive import log
from harvester.archive.layout import Layout
from harvester.errors import DamageError
from harvester.http.tls import Chain, chain_id

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")


def to_pem(chain: Chain) -> str:
    texts = ("\n".join(re.findall(".{1,64}", b64encode(der).decode())) for der in chain)
    return "".join(f"-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n" for text in texts)


def from_pem(text: str) -> Chain:
    """Empty if it is damaged."""
    with suppress(ValueError):
        return tuple(map(b64decode, _PEM.findall(text)))
    return ()


def line_of(chain: Chain) -> dict[str, Any]:
    return {"chain": chain_id(chain), "pem": to_pem(chain)}


def chains_in(path: Path) -> dict[str, Chain]:
    """Under the hashes that they have, whatever the file says; so any run's copy can be believed."""
    with suppress(DamageError, KeyError, TypeError):
        return {chain_id(chain): chain for line in log.read_unlisted(path) if (chain := from_pem(line["pem"]))}
    return {}


class Chains:
    """Reads the runs' files as far as it has to."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._unread: list[Path] | None = None
        self._found: dict[str, Chain] = {}

    def get(self, name: str, run: int | None = None) -> Chain | None:
        """`run` is where to look first."""
        if self._unread is None:
            self._unread = sorted(self._layout.log.glob(f"*{log.CERTIFICATES}"))
        if name not in self._found:
            self._unread.sort(key=lambda path: self._layout.run_of(path) == run)
        while name not in self._found and self._unread:
            self._found |= chains_in(self._unread.pop())
        return self._found.get(name)

"""The record that holds a certificate chain in an export. It comes before the first capture of its file to name it."""

import re
from base64 import b64decode, b64encode

from harvester.archive.warc_writing import Fields, new_record_id
from harvester.exchange.containers import Foreign
from harvester.http.tls import CERTIFICATES, Chain, Tls, chain_id

_LINE = re.compile(rb"^certificate: ((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)\r$", re.MULTILINE)
_LARGEST = 1 << 20


def record_of_chain(chain: Chain, date: str) -> tuple[Fields, bytes]:
    """Not PEM, since indexers pass over only the metadata that is of this type."""
    block = b"".join(b"certificate: %b\r\n" % b64encode(der) for der in chain)
    own = {"WARC-Type": "metadata", "WARC-Record-ID": new_record_id(), "WARC-Date": date}
    return own | {CERTIFICATES: chain_id(chain), "Content-Type": "application/warc-fields"}, block


def is_a_chain(record: Foreign) -> bool:
    return record.get("warc-type") == "metadata" and CERTIFICATES.lower() in record.fields


class ArrivingChains:
    """Those that an import has met so far, under the hashes that they have."""

    def __init__(self) -> None:
        self._found: dict[str, Chain] = {}

    def take(self, record: Foreign) -> None:
        record.block.seek(0)
        if chain := tuple(map(b64decode, _LINE.findall(record.block.read(_LARGEST)))):
            self._found[chain_id(chain)] = chain

    def is_first_to_lack(self, record: Foreign) -> bool:
        """Whether it names a chain that has not come, and no record before it did."""
        if not (name := record.get(CERTIFICATES.lower())) or name in self._found:
            return False
        self._found[name] = ()
        return True

    def tls_of(self, record: Foreign) -> Tls | None:
        """A state that stands again has the record of an earlier time, whose connection was not this one's."""
        if "harvester-again" in record.fields:
            return None
        return Tls.from_fields(record.fields, self._found.get(record.get(CERTIFICATES.lower()), ()))

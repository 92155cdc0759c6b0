"""WARC records as another tool might write them."""

import io
import zipfile
from functools import cache

from harvester.archive.sightings import key_of
from harvester.archive.warc_writing import sha1_digest
from harvester.http.codings import zstd

URL = "http://a.test/"


def http(body, status="200 OK", *lines):
    return "\r\n".join([f"HTTP/1.1 {status}", "Content-Type: text/html", *lines, "", ""]).encode() + body


def date(day):
    return day if isinstance(day, str) else f"2020-01-{day:02}T00:00:00Z"


def record(day, block, kind="response", url=URL, **fields):
    named = {"Type": kind, "Target-URI": url, "Date": date(day), "Record-ID": f"<urn:x:{kind}{day}{url}>"}
    named |= {name.replace("_", "-"): value for name, value in fields.items()}
    lines = [f"{'' if name.startswith('Harvester') else 'WARC-'}{name}: {value}\r\n" for name, value in named.items()]
    return f"WARC/1.0\r\n{''.join(lines)}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def full(day, body, **fields):
    return record(day, http(body), Payload_Digest=sha1_digest([body]), **fields)


def segments(day, body, count):
    """A response in that many records, split without regard for its head."""
    block = http(body)
    size = -(-len(block) // count)
    pieces = [block[at : at + size] for at in range(0, len(block), size)]
    own = [{"Segment_Number": number, "Block_Digest": sha1_digest([piece])} for number, piece in enumerate(pieces, 1)]
    own[0] |= {"Payload_Digest": sha1_digest([body]), "Record_ID": "<urn:x:1>"}
    own[-1] |= {"Segment_Total_Length": len(block)}
    for fields in own[1:]:
        fields |= {"kind": "continuation", "Segment_Origin_ID": "<urn:x:1>"}
    return [record(day, piece, **fields) for piece, fields in zip(pieces, own, strict=True)]


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return data.getvalue()


@cache
def zstd_dictionary():
    return zstd.train_dict([full(n % 28 + 1, b"<p>Version %d with the usual words" % n) for n in range(200)], 1024)


def zstd_warc(records, dictionary):
    """The frames of a .warc.zst. Its `dictionary` is None, "plain" or "compressed"."""
    options = {zstd.CompressionParameter.checksum_flag: 1}
    frames = [zstd.compress(each, options=options, zstd_dict=dictionary and zstd_dictionary()) for each in records]
    frames[0] += b"\x50\x2a\x4d\x18\2\0\0\0ab"  # An extension, which readers skip.
    words = zstd_dictionary().dict_content
    words = zstd.compress(words, options=options) if dictionary == "compressed" else words
    return [b"\x5d\x2a\x4d\x18" + len(words).to_bytes(4, "little") + words] * bool(dictionary) + frames


def hole(day, seen):
    fields = {"Harvester_Hole": "withheld", "Harvester_URL_SHA256": key_of(URL), "Harvester_Confirmed": date(seen)}
    return record(day, b"", "metadata", url="", **fields)

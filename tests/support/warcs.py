"""WARC records as another tool might write them."""

from harvester.archive.warc_writing import sha1_digest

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

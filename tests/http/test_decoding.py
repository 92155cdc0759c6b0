import gzip
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvester.http.codings import decode, zstd
from harvester.http.head import MessageError, parse_head

CODERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": brotli.compress,
    "zstd": zstd.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}
TRAILERS = {"gzip": 8, "deflate": 4}


def head(*lines):
    return parse_head("\r\n".join(["HTTP/1.1 200 OK", *lines, "", ""]).encode())


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def chunked(data, size):
    return b"".join(b"%x;n=v\r\n%b\r\n" % (len(part), part) for part in pieces(data, size)) + b"0\r\nTrailer: x\r\n\r\n"


@given(st.binary(max_size=300), st.sampled_from(list(CODERS)), st.integers(1, 50), st.integers(1, 50))
def test_any_body_survives_coding_chunking_and_splitting(body, coding, chunk, split):
    raw = chunked(CODERS[coding](body), chunk)
    assert (
        b"".join(decode(head(f"Content-Encoding: {coding}", "Transfer-Encoding: chunked"), pieces(raw, split))) == body
    )


@pytest.mark.parametrize("coding", CODERS)
def test_a_coded_body_cut_anywhere_is_an_error(coding):
    raw = CODERS[coding](b"Some words. " * 30)
    for length in set(range(1, len(raw))) - {len(raw) - TRAILERS.get(coding, 0)}:
        with pytest.raises(MessageError):
            list(decode(head(f"Content-Encoding: {coding}"), [raw[:length]]))


@pytest.mark.parametrize("coding", CODERS)
def test_a_bomb_comes_in_small_pieces(coding):
    sizes = [len(piece) for piece in decode(head(f"Content-Encoding: {coding}"), [CODERS[coding](bytes(8_000_000))])]
    assert sum(sizes) == 8_000_000
    assert max(sizes) < 1_000_000


@given(st.binary(max_size=60), st.sampled_from(list(CODERS)), st.booleans())
def test_garbage_gives_bytes_or_a_message_error(raw, coding, is_chunked):
    try:
        body = b"".join(
            decode(head(f"Content-Encoding: {coding}", *["Transfer-Encoding: chunked"] * is_chunked), [raw])
        )
    except MessageError:
        body = b""
    assert isinstance(body, bytes)


@pytest.mark.parametrize(
    ("line", "raw"),
    [
        ("Content-Length: 5", b"abc"),
        ("Content-Length: 3, 4", b"abcd"),
        ("Content-Length: +5", b"abc"),
        ("Content-Length: 5;", b"abc"),
        ("Transfer-Encoding: chunked", b"3\r\nabc\r\n"),
        ("Transfer-Encoding: chunked", b"3\r\nabcd\r\n0\r\n\r\n"),
        ("Transfer-Encoding: chunked", b"<html>\n"),
    ],
)
def test_bad_framing_is_an_error(line, raw):
    with pytest.raises(MessageError):
        list(decode(head(line), [raw]))


def test_what_browsers_forgive_is_forgiven():
    sloppy = head("Content-Length: 3", "no colon here", "Content-Length: 3", "Content-Encoding: UTF-8", "X: a", " b")
    assert b"".join(decode(sloppy, [b"abcdef"])) == b"abc"
    assert sloppy.get("x") == "a b"


def test_joined_gzip_members_are_one_body():
    assert b"".join(decode(head("Content-Encoding: gzip"), [gzip.compress(b"a") + gzip.compress(b"b")])) == b"ab"


@given(st.binary(max_size=200), st.sampled_from(list(TRAILERS)), st.sampled_from([0, 9]), st.integers(1, 50))
def test_only_the_checksum_may_be_missing(body, coding, level, split):
    raw = CODERS[coding](body, level)
    for length in range(1, len(raw)):
        stream = decode(head(f"Content-Encoding: {coding}", f"Content-Length: {length}"), pieces(raw[:length], split))
        if length >= len(raw) - TRAILERS[coding]:
            assert b"".join(stream) == body
        else:
            with pytest.raises(MessageError):
                list(stream)


def test_a_large_body_may_lack_its_checksum_but_not_have_a_wrong_one():
    raw = gzip.compress(bytes(1 << 22))
    assert sum(map(len, decode(head("Content-Encoding: gzip"), [raw[:-8]]))) == 1 << 22
    with pytest.raises(MessageError, match="damaged"):
        list(decode(head("Content-Encoding: gzip"), [raw[:-8] + bytes(8)]))


@pytest.mark.parametrize("split", [1, 3, 100])
def test_http_1_0_that_announces_chunks_is_read_with_or_without_them(split):
    def read(raw, more=b""):
        old = parse_head(b"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n%b\r\n" % more)
        return b"".join(decode(old, pieces(raw, split)))

    for body in (b"<p>One\ntwo", b"bad day", b"\r\n<p>"):
        assert read(body) == read(chunked(body, 4)) == body
    for cut in [(chunked(b"<p>Whole", 4)[:20],), (b"1f",), (b"<p>Cut", b"Content-Length: 20\r\n")]:
        with pytest.raises(MessageError, match="cut short"):
            read(*cut)


@pytest.mark.parametrize(
    ("types", "charset"),
    [
        (["text/html; charset=koi8-r", "text/html"], "koi8-r"),
        (["text/html; charset=koi8-r", "text/html; charset=utf-8"], "utf-8"),
        (["text/plain; charset=koi8-r", "text/html"], None),
    ],
)
def test_an_earlier_header_of_the_same_type_may_give_the_charset(types, charset):
    assert head(*(f"Content-Type: {each}" for each in types)).charset == charset

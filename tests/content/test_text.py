import pytest

from harvester import UsageError
from harvester.content.rewrite import Rewriter
from harvester.content.text import decode_text
from harvester.files import read_users_text

LATIN_2 = b'<?xml version="1.0" encoding="iso-8859-2"?>'


@pytest.mark.parametrize(
    ("start", "end", "header", "expected", "label"),
    [
        (LATIN_2 + b"\n<!DOCTYPE html><meta charset=utf-8>", "é".encode(), None, "é", "utf-8"),
        (LATIN_2 + b"<html><meta charset=utf-8>", "é".encode(), "no-such", "é", "utf-8"),
        (LATIN_2 + b"<html>", b"\xb1", None, "ą", "iso-8859-2"),
        (LATIN_2 + b"<rss><![CDATA[<meta charset=utf-8>", b"\xb1", None, "ą", "iso-8859-2"),
        (b"<meta charset=utf-8>", b"\xe9", "latin1", "é", "windows-1252"),
        (b"\xef\xbb\xbf", "é".encode(), "latin1", "é", "utf-8"),
        (b"<meta charset=unicode>", "é".encode(), None, "é", "utf-8"),
        (b"<head><style>" + b" " * 5000 + b"</style><meta charset=koi8-r>", b"\xf1", None, "Я", "koi8-r"),
        (b'@charset "iso-8859-2";', b"\xb1", None, "ą", "iso-8859-2"),
        (b'@charset "utf-16";', "é".encode(), None, "é", "utf-8"),
        (b"<p>", "図書館のお知らせ。".encode("cp932"), None, "図書館のお知らせ。", "shift_jis"),
        (b"<p>", "Библиотека закрыта.".encode("cp1251"), None, "Библиотека закрыта.", "windows-1251"),
        (b"<p>", "Le café crème.".encode("cp1252"), None, "Le café crème.", "windows-1252"),
        (b"<p>", b"\xad\xa1", "euc-jp", "①", "euc-jp"),
        (b"<p>", b"\x80", "gb2312", "€", "gbk"),
        (b"<p>", b"+AOk-", "utf-7", "+AOk-", "utf-8"),
    ],
    ids=range(16),
)
def test_text_is_read_as_a_browser_reads_it(start, end, header, expected, label):
    text = decode_text(start + end, header)
    assert (text.text[-len(expected) :], text.label) == (expected, label)


@pytest.mark.parametrize("charset", ["utf-8", "shift_jis", "windows-1253", "iso-2022-kr"])
def test_unreadable_bytes_still_differ_and_are_given_back(charset):
    bodies = [b"<p>\xff\xd2 5</p>", b"<p>\xff\xaa 5</p>", b"<p>\xff\x81 5</p>"]
    texts = [decode_text(body, charset) for body in bodies]
    assert len({text.text for text in texts}) == 3
    assert [text.text.encode(text.encoding, "surrogateescape") for text in texts] == bodies


def test_what_only_browsers_can_read_survives_rewriting():
    page = Rewriter("http://a.test/", decode_text(b"<script>'\xad\xa1'</script>", "euc-jp"), lambda url, use: url)
    assert decode_text(page.rewritten("html"), "euc-jp").text == "\ufeff<script>'①'</script>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_password_reads_alike_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "secret").write_bytes("~{k£9]|é€;#z\r\n".encode(encoding))
    assert read_users_text(path) == "~{k£9]|é€;#z\n"


def test_a_file_that_is_no_text_is_refused(tmp_path):
    (path := tmp_path / "list.xlsx").write_bytes(b"PK\x03\x04\x14\0\0\0\x81")
    with pytest.raises(UsageError, match="is not a text file"):
        read_users_text(path)

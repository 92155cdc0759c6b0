"""LibreOffice saved the fixtures. The terms have a footnote, a tracked change and a word that is partly bold."""

import io
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from harvester.content.documents import document_lines, is_document
from harvester.content.office import UnreadableOfficeError

FILES = Path(__file__).parents[1] / "fixtures" / "office"


def lines(name):
    body = (FILES / name).read_bytes()
    assert is_document("application/octet-stream", body)
    return document_lines(None, body)


def repacked(name, part, change):
    with ZipFile(FILES / name) as old, ZipFile(out := io.BytesIO(), "w", ZIP_DEFLATED) as new:
        for each in old.namelist():
            new.writestr(each, change(old.read(each)) if each == part else old.read(each))
    return out.getvalue()


@pytest.mark.parametrize("name", ["terms.docx", "terms.doc", "terms.odt"])
def test_a_text_has_whole_sentences_its_margins_and_no_struck_words(name):
    text = "\n".join(lines(name))
    wanted = ["We never sell your data to a café.", "Refunds take thirty days.", "Monday\t9 am", "See our site too."]
    wanted += ["Except by court order.", "Hill Bakery", "Call 5550100"]
    assert ([each for each in wanted if each not in text], "ninety" in text) == ([], False)


@pytest.mark.parametrize("name", ["prices.xlsx", "prices.xls", "prices.ods"])
def test_every_sheet_is_read_as_it_is_shown(name):
    assert [line for line in lines(name) if "\t" in line] == [
        "Item\tPrice\tFrom",
        "Wedding cake\t£1,200.50\t2026-03-01",
        "Crème brûlée\t£4.20",
        "Discount\t\t15%",
        "Ask for Ann\t42",
    ]


@pytest.mark.parametrize("name", ["talk.pptx", "talk.odp"])
def test_slides_are_read_in_order(name):
    assert lines(name) == ["Our plan", "Open on Sundays"]


@pytest.mark.parametrize("name", sorted(path.name for path in FILES.iterdir()))
def test_half_a_file_is_refused_and_not_read_in_part(name):
    body = (FILES / name).read_bytes()
    with pytest.raises(UnreadableOfficeError):
        document_lines("application/msword", body[: len(body) // 2])


@pytest.mark.parametrize(
    ("name", "part"),
    [("terms.docx", "word/document.xml"), ("prices.xlsx", "xl/worksheets/sheet1.xml"), ("terms.odt", "content.xml")],
)
def test_a_part_that_breaks_off_is_refused(name, part):
    with pytest.raises(UnreadableOfficeError):
        document_lines(None, repacked(name, part, lambda xml: xml[: len(xml) * 3 // 4]))


def test_a_small_file_cannot_stand_for_endless_text():
    row = b"<table:table-row "
    body = repacked(
        "prices.ods", "content.xml", lambda xml: xml.replace(row, row + b'table:number-rows-repeated="999999999" ', 1)
    )
    with pytest.raises(UnreadableOfficeError, match="more than 10,000,000 characters"):
        document_lines(None, body)


def test_csv_and_html_that_are_sent_as_excel_are_read():
    assert document_lines("application/vnd.ms-excel", "\ufeffBun;1,10 €\r\n".encode()) == ["Bun;1,10 €"]
    assert document_lines("application/vnd.ms-excel", b"<html><table><tr><td>Bun</table>") == ["Bun"]

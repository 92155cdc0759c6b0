from tests.support.driver import assert_warcio_check, warc_records
from tests.support.server import links, redirect


def test_an_export_stands_alone_and_keeps_dates_and_digests(driver, site, tmp_path):
    site.update({"/": links("/a", "/copy", "/r"), "/a": "shared body", "/r": redirect("/")})
    driver.crawl()
    site.update({"/copy": "shared body", "/a": "new body"})
    driver.crawl()
    driver.archive.export(out := tmp_path / "out.warc.gz")
    records = list(warc_records(out))
    assert [fields["WARC-Type"] for fields, _ in records] == ["warcinfo", *["response", "request"] * 4]
    responses = {driver.short(fields["WARC-Target-URI"]): (fields, block) for fields, block in records[1::2]}
    (fields, block), (revisit, head) = responses["/copy"], driver.records("revisit")["/copy"]
    assert block == head + b"shared body"
    assert all(fields[name] == revisit[name] for name in ("WARC-Date", "WARC-Payload-Digest"))
    assert responses["/a"] == driver.records("response")["/a"]
    assert_warcio_check(out)

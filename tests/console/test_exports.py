"""Exports that the console makes."""

from contextlib import closing

from harvester import Archive
from tests.console.desk import Desk, page
from tests.support.server import Site


def test_a_wacz_is_signed_with_the_key_of_its_archive(tmp_path):
    desk = Desk(tmp_path / "sites")
    with closing(Site()) as site, desk.serving():
        site["/"] = page("Plain", "Words")
        desk.add("plain", site)
        signer = Archive(tmp_path / "sites/plain", warn=print).seal().signer
        [job] = desk.finished(desk.json("ada", "POST", "/sites/plain/exports", {"format": "wacz"}))
        (tmp_path / "got.wacz").write_bytes(desk.api("ada", "GET", f"/jobs/{job.id}/file").body)
    found = Archive().verify_file(tmp_path / "got.wacz", signed_by=signer)
    assert (found.damage, found.signed_by, job.result["signed_by"]) == ([], signer, signer)

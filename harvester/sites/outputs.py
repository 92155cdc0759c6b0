"""The files that jobs make. They hold a site's text, so they lie where an erasure removes them."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from harvester.archive.layout import Layout
from harvester.errors import HarvesterError, NotHeldError
from harvester.sites.jobs import Job


class Form(NamedTuple):
    suffix: str
    mime: str
    label: str


EXPORTS = {
    "wacz": Form(".wacz", "application/wacz", "WACZ, for ReplayWeb.page"),
    "warc": Form(".warc.gz", "application/gzip", "WARC"),
    "inventory-csv": Form(".csv", "text/csv", "A spreadsheet of what is held"),
    "changes-csv": Form(".csv", "text/csv", "A spreadsheet of the changes"),
}


def new_output_folder(layout: Layout, job: int) -> tuple[Path, list[str]]:
    """And the orders that now withhold something."""
    parent, orders = _parent_and_orders(layout)
    shutil.rmtree(folder := parent / f"job-{job}", ignore_errors=True)
    folder.mkdir()
    return folder, orders


def output_of(layout: Layout, job: Job) -> Path:
    if "file" not in job.result:
        raise NotHeldError("that job has made no file")
    parent, orders = _parent_and_orders(layout)
    if not set(orders) <= set(job.result["orders"]):
        discard_output(layout, job.id)
        raise NotHeldError("something has been restricted or erased since this was made; make it again")
    if not (path := parent / f"job-{job.id}" / str(job.result["file"])).is_file():
        raise NotHeldError("that file is no longer kept; make it again")
    return path


def discard_output(layout: Layout, job: int) -> None:
    for folder in layout.cache.glob(f"research-*/job-{job}"):
        shutil.rmtree(folder, ignore_errors=True)


def _parent_and_orders(layout: Layout) -> tuple[Path, list[str]]:
    from harvester.archive.caches import research_folder
    from harvester.archive.reader import Reader

    with closing(Reader(layout)) as reader:
        if not (folder := research_folder(layout, reader.index.site())):
            raise HarvesterError(f"{layout.cache} cannot be written")
        return folder, [order.id for order in reader.index.orders]

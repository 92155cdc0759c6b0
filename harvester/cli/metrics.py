import sys

from harvester.cli.options import ArchiveOption, open_archive, read_status
from harvester.cli.output import reader_may_leave


def metrics(archive: ArchiveOption = None) -> int:
    """Print metrics for Prometheus. `crawl --metrics FILE` keeps a file up to date."""
    opened = open_archive(archive)
    with reader_may_leave():
        sys.stdout.buffer.write(opened.metrics())
    return read_status(opened)

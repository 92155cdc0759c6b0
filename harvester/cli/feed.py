import sys

from harvester.cli.options import ArchiveOption, open_archive, read_status
from harvester.cli.output import reader_may_leave


def feed(archive: ArchiveOption = None) -> int:
    """Print the latest changes as an Atom feed. `crawl --feed FILE` keeps a file up to date."""
    opened = open_archive(archive)
    with reader_may_leave():
        sys.stdout.buffer.write(opened.feed())
    return read_status(opened)

from harvester.cli.options import ArchiveOption, Json, Redis, open_archive, read_status
from harvester.cli.output import emit, say
from harvester.reports.wording import counted


def rebuild(archive: ArchiveOption = None, redis: Redis = None, json: Json = False) -> int:
    """Remake the index, and a Redis server's hashes, from the log and the WARCs."""
    opened = open_archive(archive)
    runs = opened.rebuild(redis=redis)
    if json:
        emit([{"runs": len(runs)}])
    else:
        say(f"Rebuilt from {counted(len(runs), 'run')}.")
    return read_status(opened)

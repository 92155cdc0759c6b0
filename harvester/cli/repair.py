from harvester.cli.options import ArchiveOption, Json, open_archive
from harvester.cli.output import emit, say, warn
from harvester.cli.verify import print_damage


def repair(archive: ArchiveOption = None, json: Json = False) -> int:
    """Put damage on record, so that the next harvest fetches again what still exists. It loses nothing."""
    found = open_archive(archive).repair()
    for message in found.unreadable_orders:
        warn(message)
    if json:
        emit([found])
        return 0
    for damage in found.damage:
        print_damage(damage)
    say("The next crawl fetches again what was lost and still exists." if found.damage else "Nothing to repair.")
    return 0

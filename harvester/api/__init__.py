"""The Python interface. The command line is built on it."""

from harvester.api.copying import Copying
from harvester.api.exchanging import Exchanging
from harvester.api.exhibiting import Exhibiting
from harvester.api.file_checks import FileChecks
from harvester.api.keeping import Keeping
from harvester.api.reading import Reading
from harvester.api.researching import Researching
from harvester.api.retaining import Retaining
from harvester.api.sealing import Seals
from harvester.arguments import OnProgress, PathLike
from harvester.errors import HarvesterWarning

__all__ = ["Archive", "HarvesterWarning", "OnProgress", "PathLike"]


class Archive(Copying, Keeping, Reading, Exchanging, Researching, Retaining, Seals, FileChecks, Exhibiting):
    """An archive folder. It keeps nothing open, and each call sees the runs committed by then.

    A time is a `datetime` (UTC if naive) or a string as on the command line; None means the latest.
    """

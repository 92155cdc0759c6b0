"""A folder of sites. The command line, the console's screens and its API are all built on `Sites`."""

from harvester.sites.adding import Adding
from harvester.sites.administering import Administering
from harvester.sites.copying import Copying
from harvester.sites.editing import Editing
from harvester.sites.harvesting import Harvesting
from harvester.sites.orders import Ordering
from harvester.sites.requesting import Requesting
from harvester.sites.reviewing import Reviewing
from harvester.sites.searching import Searching
from harvester.sites.secret_keeping import SecretKeeping
from harvester.sites.serving import Serving

__all__ = ["Sites"]


class Sites(
    Adding,
    Editing,
    SecretKeeping,
    Harvesting,
    Requesting,
    Reviewing,
    Ordering,
    Searching,
    Administering,
    Copying,
    Serving,
):
    """A folder of archives, each under its site's name. It keeps nothing open.

    With a `user`, each method does only what that account may. Without one, it may do anything, as a shell may.
    """

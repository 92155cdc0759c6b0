"""Real web applications on loopback, each with a scripted editor."""

from tests.support.platforms.base import Platform
from tests.support.platforms.dokuwiki import DokuWiki
from tests.support.platforms.mediawiki import MediaWiki
from tests.support.platforms.wordpress import WordPress

__all__ = ["DokuWiki", "MediaWiki", "Platform", "WordPress"]

"""The Scrapy add-on: any spider's responses are archived, and each of its runs is a commit."""

from harvester.packages import own_packages

with own_packages():
    from harvester.addon.archiving import Archiving

__all__ = ["Archiving"]

"""MediaWiki with its default skin, on SQLite."""

import secrets
import shutil

from tests.support.platforms.php import PhpPlatform, packaged
from tests.support.platforms.prose import CATEGORIES

_LINKED = ("includes", "languages", "maintenance", "resources", "skins", "vendor")
# The first lines undo Debian's defaults, which write under /var.
_SETTINGS = """
$wgCacheDirectory = "$IP/../cache";
$wgDBerrorLog = false;
$wgDebugLogGroups = [];
$wgArticlePath = '/index.php/$1';
$wgEnableUploads = true;
$wgUseImageMagick = false;
$wgEnableEmail = false;
$wgPingback = false;
$wgUseInstantCommons = false;
$wgJobRunRate = 0;
"""
_SIDEBAR = """* navigation
** mainpage|mainpage-description
** recentchanges-url|recentchanges
** randompage-url|randompage
{}* SEARCH
* TOOLBOX
"""


class MediaWiki(PhpPlatform):
    """A renamed page leaves a redirect, which answers 200. The sitemap is rewritten only by `night`."""

    editor = "mediawiki.php"

    def __init__(self, articles=30, *, sitemap=True, **options):
        super().__init__(articles, **options)
        self.sitemap = sitemap

    def night(self):
        self._order("night")
        if self.sitemap:
            where = (f"--fspath={self.root}/sitemap", "--urlpath=/sitemap/", "--identifier=wiki")
            self._maintain("generateSitemap", *where, f"--server={self.origin}")

    def _install(self):
        source = packaged("mediawiki", "mediawiki")
        self._require(pdo_sqlite="php-sqlite3", xml="php-xml", mbstring="php-mbstring", intl="php-intl", gd="php-gd")
        for name in ("images", "extensions", "sitemap"):
            (self.root / name).mkdir(parents=True)
        for name in _LINKED:  # 190 MB, which is only read.
            (self.root / name).symlink_to(source / name)
        for script in source.glob("*.php"):
            if not script.is_symlink():
                shutil.copy2(script, self.root)
        database = ("--dbtype=sqlite", f"--dbpath={self.folder}/data", "--dbname=wiki")
        site = (f"--server={self.origin}", "--scriptpath=", f"--confpath={self.root}")
        self._maintain("install", *database, *site, f"--pass={secrets.token_hex()}", "Valley Wiki", "Editor")
        with (self.root / "LocalSettings.php").open("a") as settings:
            settings.write(_SETTINGS)
        if self.sitemap:
            (self.root / "robots.txt").write_text(f"Sitemap: {self.origin}/sitemap/sitemap-index-wiki.xml\n")
        topics = "".join(f"* [[:Category:{name}|{name}]]\n" for name in CATEGORIES)
        pages = [{"title": f"Category:{name}", "text": self.prose.paragraph()} for name in CATEGORIES]
        self._order("save", pages=[*pages, {"title": "Main Page", "text": f"{self.prose.paragraph()}\n\n{topics}"}])

    def _environment(self):
        return super()._environment() | {"MW_INSTALL_PATH": str(self.root)}

    def _maintain(self, script, *arguments):
        self._run(*self._php(), self.root / "maintenance" / f"{script}.php", *arguments)

    def _save(self, articles):
        pages = []
        for each in articles:
            image = f"\n\n[[File:{each.image}]]" if each.image else ""
            text = f"{each.text}{image}\n\n[[Category:{each.category}]]"
            pages.append({"title": each.title, "text": text, "created": each.date})
        return self._order("save", pages=pages)

    def _delete(self, article):
        self._order("delete", title=article.title)

    def _rename(self, article, old_title):
        return self._order("move", title=old_title, to=article.title)

    def _set_menu(self):
        text = _SIDEBAR.format("".join(f"** mainpage|{label}\n" for label in self.menu))
        self._order("save", pages=[{"title": "MediaWiki:Sidebar", "text": text}])

    def _upload(self, article, file):
        return file.name, self._order("upload", file=str(file))

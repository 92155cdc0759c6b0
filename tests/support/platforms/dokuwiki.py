"""DokuWiki with its default template, open for anyone to read."""

import re
import shutil
import time

from tests.support.platforms.base import DAY
from tests.support.platforms.php import PhpPlatform, packaged
from tests.support.platforms.prose import CATEGORIES

_DATA = ("attic", "cache", "index", "locks", "log", "media", "media_attic", "media_meta", "meta", "pages", "tmp")
_SETTINGS = """<?php
$conf['title'] = 'Valley Notes';
$conf['savedir'] = '{data}';
$conf['baseurl'] = '{origin}';
$conf['basedir'] = '/';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
"""


def _name(category, title):
    return re.sub(r"[^a-z0-9:]+", "_", f"{category}:{title}".lower()).strip("_")


class DokuWiki(PhpPlatform):
    """As it is shipped, it has no sitemap and answers 200 for a page that is gone.

    It cannot move a page, so the editor makes a new one and deletes the old. The editor also keeps a list of articles
    on each category's page. The bundled manual is left out, since it draws on other hosts.
    """

    editor = "dokuwiki.php"

    def night(self):
        shutil.rmtree(self.folder / "data/cache")
        (self.folder / "data/cache").mkdir()

    def _install(self):
        source = packaged("dokuwiki", "dokuwiki")
        self._require(xml="php-xml")
        # Debian's preload.php would point the copy at /etc.
        shutil.copytree(source, self.root, ignore=shutil.ignore_patterns(".htaccess", "preload.php"))
        local = shutil.ignore_patterns("*.auth.php", "*local*", "farm")
        shutil.copytree("/etc/dokuwiki", conf := self.root / "conf", ignore=local)
        for name in _DATA:
            (self.folder / "data" / name).mkdir(parents=True)
        (conf / "local.php").write_text(_SETTINGS.format(data=self.folder / "data", origin=self.origin))
        (conf / "acl.auth.php").write_text("* @ALL 1\n* @user 8\n")
        (conf / "users.auth.php").touch()
        self._write({"name": "start", "text": f"====== Valley Notes ======\n\n{self.prose.text()}"})

    def _save(self, articles):
        pages = []
        for each in articles:
            image = f"\n\n{{{{:{each.image}}}}}" if each.image else ""
            text = f"====== {each.title} ======\n\n{each.text}{image}"
            pages.append({"name": _name(each.category, each.title), "text": text, "created": each.date})
        return self._write(*pages)

    def _delete(self, article):
        self._write({"name": _name(article.category, article.title), "text": ""})

    def _rename(self, article, old_title):
        article.date = int(time.time())
        [url] = self._save([article])
        self._write({"name": _name(article.category, old_title), "text": ""})
        return url

    def _set_menu(self):
        links = [f"{_name(name, 'start')}|{name}" for name in CATEGORIES] + [f":start|{label}" for label in self.menu]
        self._write({"name": "sidebar", "text": "".join(f"  * [[{link}]]\n" for link in links)})

    def _upload(self, article, file):
        return file.name, self._order("upload", file=str(file))

    def _write(self, *pages):
        lists = []
        for category in CATEGORIES:
            titles = [each.title for each in self.articles.values() if each.category == category]
            links = "".join(f"  * [[{_name(category, title)}|{title}]]\n" for title in titles)
            lists.append({"name": _name(category, "start"), "text": f"====== {category} ======\n\n{links}"})
        # For its first five days a page tells robots not to follow its links, so the site must be older than that.
        dated = [{"created": int(time.time()) - 1000 * DAY} | page for page in (*pages, *lists)]
        return self._order("save", pages=dated)[: len(pages)]

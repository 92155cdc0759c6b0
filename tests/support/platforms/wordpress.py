"""WordPress with its default theme, on MariaDB."""

import shutil

from tests.support.databases import mariadb, sql
from tests.support.platforms.php import PhpPlatform, packaged

_CONFIG = """<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', '{database}');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '{origin}');
define('WP_SITEURL', '{origin}');
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_http_request', fn () => new WP_Error('offline', 'This site makes no requests.'));
add_filter('pre_wp_mail', fn () => true);
require_once ABSPATH . 'wp-settings.php';
"""


class WordPress(PhpPlatform):
    """A deleted post becomes a draft. Plain permalinks, `/?p=N`, come with no robots.txt and outlast a new title."""

    editor = "wordpress.php"

    def __init__(self, articles=30, *, pretty=True, **options):
        super().__init__(articles, **options)
        self.rewrites = pretty

    def comment(self, title, text):
        self._order("comment", id=self.articles[title].id, text=text)

    def night(self):
        self._order("night")

    def _install(self):
        source = packaged("wordpress", "wordpress")
        packaged("wordpress/wp-content/themes/twentytwentythree", "wordpress-theme-twentytwentythree")
        self._require(mysqli="php-mysql", simplexml="php-xml", gd="php-gd")
        server = self._stack.enter_context(mariadb())
        sql(f"{server}/mysql", "SET GLOBAL innodb_flush_log_at_trx_commit = 0", "CREATE DATABASE wordpress")
        shutil.copytree(source, self.root, ignore=shutil.ignore_patterns(".htaccess", "certificates"))
        config = _CONFIG.format(database=server.rpartition("@")[2], origin=self.origin)
        (self.root / "wp-config.php").write_text(config)
        self._order("install", permalinks="/%year%/%monthnum%/%day%/%postname%/" * self.rewrites)

    def _save(self, articles):
        saved = self._order("save", articles=articles)
        for article, post in zip(articles, saved, strict=True):
            article.id = post["id"]
        return [post["url"] for post in saved]

    def _delete(self, article):
        self._order("unpublish", id=article.id)

    def _rename(self, article, old_title):
        return self._save([article])[0]

    def _set_menu(self):
        self._order("menu", labels=self.menu)

    def _upload(self, article, file):
        url = self._order("upload", id=article.id, file=str(file))
        return url, url

"""Every setting, once: its default, its check and the comment that it gets in harvester.toml."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

from harvester.config import values
from harvester.config.rules import NoiseRule, noise_rules, selectors

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Section = TypeVar("Section", bound="DataclassInstance")


def key(default: object, check: Callable[[object], object], about: str, example: object = None, **more: bool) -> Any:
    """`saved=False` keeps a first crawl's flag out of the file; `secret=True` keeps it out of the manifest too."""
    shown = default if example is None else example
    return field(default=default, metadata={"check": check, "about": about, "example": shown, **more})


def _path(about: str, example: str, **more: bool) -> Any:
    """In harvester.toml, a relative path starts at the archive."""
    return key(None, values.text, about, example, path=True, **more)


@dataclass(frozen=True)
class Limits:
    body_size: int = key(10**10, values.size, "The largest response body, as sent.", "10GB")
    inflated_size: int = key(2 * 10**9, values.size, "The most that a compressed body may inflate to.", "2GB")
    page_size: int = key(5 * 10**7, values.size, "The largest page or style sheet that is searched for links.", "50MB")
    header_size: int = key(256_000, values.size, "The largest response head.", "256kB")
    sitemap_size: int = key(2 * 10**8, values.size, "The largest sitemap, after inflation.", "200MB")
    sitemap_depth: int = key(10, values.integer(0), "How deep sitemap indexes may nest.")
    redirects: int = key(20, values.integer(0), "The longest chain of redirects.")
    nesting: int = key(10, values.integer(0), "How deep frames, style sheets and modules may embed each other.")
    path_depth: int = key(40, values.integer(1), "The most segments in a path.")
    path_repeats: int = key(4, values.integer(1), "How often a path may repeat a segment.")
    trap_urls: int = key(1000, values.integer(1), "How many URLs a calendar or its like may lead to.")
    url_length: int = key(8000, values.integer(100), "The longest URL.")
    silence: float = key(60.0, values.positive_duration, "How long a server may send nothing.", "60s")
    response_time: float = key(
        180.0, values.positive_duration, "Time for one response, plus a second for every 20 kB received.", "3m"
    )
    render_time: float = key(30.0, values.positive_duration, "The browser's time for one page, without waits.", "30s")
    render_requests: int = key(500, values.integer(1), "How many requests one rendered page may make.")
    render_presses: int = key(100, values.integer(1), "How many buttons and tabs of one rendered page are pressed.")
    lease: float = key(20.0, values.positive_duration, "How long a silent worker keeps its URLs.", "20s")
    retry_after: float = key(600.0, values.duration, "The longest Retry-After that a run waits for.", "10m")
    stall: float = key(1800.0, values.positive_duration, "How long a fleet's worker may hang.", "30m")
    stream_segments: int = key(10_000, values.integer(0), "How many files of one HLS or DASH playlist are taken.")


@dataclass(frozen=True)
class Settings:
    seeds: tuple[str, ...] = key((), values.urls, "Sites, sections or sitemaps to harvest.", ["https://example.org/"])
    sitemaps: tuple[str, ...] = key(
        (), values.urls, "Sitemaps that robots.txt does not name.", ["https://example.org/maps/news.xml"]
    )
    include: tuple[str, ...] = key(
        (), values.patterns, "Harvest the pages that match, in place of the seeds' folders.", ["/docs/*", "/blog/*"]
    )
    exclude: tuple[str, ...] = key((), values.excludes, "Never ask for URLs that match.", ["/search*", "*.iso"])
    depth: int | None = key(None, values.integer(0), "Follow links this far from the seeds and sitemaps.", 3)
    external: bool = key(True, values.boolean, "Capture resources that pages embed from other hosts.")
    follow_actions: bool = key(False, values.boolean, "Follow links such as ?do=edit, which may alter the site.")
    categories: tuple[str, ...] = key(
        (), values.categories, "Overrule the category of URLs that match.", ["tool=/search*", "page=/history/*"]
    )
    all_tools: bool = key(False, values.boolean, "Take every tool page, such as a wiki's old revisions.")
    platform: str | None = key(None, values.text, "The site's platform, or none. Unset, it is recognised.", "drupal")
    profile: str | None = _path("A platform profile of your own.", "our-cms.toml")
    lastmod: str = key("audit", values.choice("audit", "trust", "ignore"), "Sitemap dates: audit, trust or ignore.")
    max_age: float = key(30 * 86400.0, values.positive_duration, "The longest that a page stays assumed.", "30d")
    budget: int | None = key(None, values.integer(1), "At most this many requests in a run.", 5000, saved=False)
    max_time: float | None = key(None, values.positive_duration, "Stop a run after this long.", "6h", saved=False)
    max_pages: int | None = key(None, values.integer(1), "Stop a run after this many URLs.", 50_000, saved=False)
    max_bytes: int | None = key(None, values.size, "Stop a run after downloading this much.", "20GB", saved=False)
    keep_noise: bool = key(False, values.boolean, "Store every capture whose bytes differ.")
    learn_noise: bool = key(True, values.boolean, "Learn what differs unseen on every load, and ignore it.")
    noise: tuple[NoiseRule, ...] = key(
        (), noise_rules, "Further noise, by css, xpath or pattern.", [{"urls": ["/news/*"], "css": ".visitor-count"}]
    )
    detect_impostors: bool = key(
        True, values.boolean, "Take a not-found page with status 200 for a deletion, and a wall for a failure."
    )
    full: bool = key(False, values.boolean, "Fetch every URL without conditions.", saved=False)
    contact: str | None = key(None, values.contact, "Where site owners can reach you.", "archive@example.org")
    concurrency: int | None = key(None, values.integer(1, 256), "Connections per host.", 2)
    delay: float | None = key(None, values.duration, "Seconds between requests to a host. Unset, it adapts.", 1.0)
    shared_pace: str | None = _path(
        "A file through which harvests share each host's pace.", "../pace", saved=False, secret=True
    )
    private_hosts: tuple[str, ...] | None = key(
        None,
        values.checked_hosts,
        "Reach no private address but these, even for a seed.",
        ["wiki.internal", "10.1.0.0/16"],
        secret=True,
    )
    retries: int = key(2, values.integer(0, 100), "Further tries after a failure.")
    cookies: bool = key(False, values.boolean, "Send a site's cookies back to it, within one run.")
    ca_file: str | None = _path("Also trust the certificates in this PEM file.", "company-ca.pem")
    proxy: str | None = key(None, values.text, "An HTTP proxy, without its password.", "http://proxy:3128", secret=True)
    auth_file: str | None = _path("A file with user:password, for basic authentication.", "/etc/harvester/login")
    token_file: str | None = _path("A file with a bearer token.", "/etc/harvester/token")
    headers_file: str | None = _path("A file of extra headers, one to a line.", "/etc/harvester/headers")
    headers: tuple[str, ...] = key(
        (), values.texts, "Extra headers.", ["Accept-Language: de"], saved=False, secret=True
    )
    cookies_file: str | None = _path("A cookies.txt file.", "/etc/harvester/cookies.txt")
    auth_origin: str | None = key(
        None, values.url, "Where credentials go. Unset, to the first seed.", "https://example.org/"
    )
    logged_in_text: str | None = key(None, values.text, "A page without this is a lapsed login.", "Sign out")
    alarm_deleted: float = key(20.0, values.percent, "Alarm when more than this percentage of the site is deleted.", 20)
    alarm_sitemap: float = key(50.0, values.percent, "Alarm when the sitemaps shrink by more than this percentage.", 50)
    alarm_failed: float = key(20.0, values.percent, "Alarm when failures surge past this percentage.", 20)
    watch_urls: tuple[str, ...] = key((), values.patterns, "Alarm when the content of these changes.", ["/terms*"])
    watch_phrases: tuple[str, ...] = key(
        (), values.texts, "Alarm when one comes or goes on any page.", ["no hidden fees"]
    )
    notify: tuple[str, ...] = key((), values.texts, "Apprise URLs.", ["syslog://"], saved=False, secret=True)
    notify_file: str | None = _path("A file of Apprise URLs, one to a line.", "/etc/harvester/notify")
    notify_on: str = key("trouble", values.choice("trouble", "change", "always"), "trouble, change or always.")
    feed: str | None = _path("Keep an Atom feed of changes here.", "changes.atom")
    metrics: str | None = _path("Keep metrics for Prometheus here.", "/var/lib/prometheus/node-exporter/harvester.prom")
    report: str | None = _path("Write an HTML report of each run here.", "reports/{run}.html")
    seal: bool | None = key(None, values.boolean, "Seal after every run. Unset, if tsa is set.", True, secret=True)
    tsa: str | None = key(
        None, values.plain_url, "The RFC 3161 authority that timestamps seals.", "https://tsa.example.org/", secret=True
    )
    tsa_ca: str | None = _path("Its root certificate. A timestamp from another is refused.", "tsa.pem", secret=True)
    sign: bool = key(True, values.boolean, "Sign seals with the archive's key.", secret=True)
    signing_key: str | None = _path("That key, which is made if need be.", "signing-key.pem", secret=True)
    copies: tuple[str, ...] = key(
        (), values.copy_targets, "Renew these copies after each harvest.", ["s3://bucket/example"], secret=True
    )
    copy_sample: float = key(0.0, values.percent, "Also check this percentage of each copy, in turn.", 2, secret=True)
    copy_max_age: float = key(
        26 * 3600.0, values.positive_duration, "Alarm when a copy has lacked a run this long.", "26h", secret=True
    )
    render: bool = key(False, values.boolean, "Also load new and changed pages in a browser.")
    render_urls: tuple[str, ...] = key((), values.patterns, "Render only the pages that match.", ["/app/*"])
    render_allow: tuple[str, ...] = key((), values.patterns, "Let scripts POST and the like to these.", ["/graphql"])
    render_reveal: bool = key(True, values.boolean, "Press consent banners, load more, tabs and accordions.")
    render_press: tuple[str, ...] = key((), selectors, "Also press what these CSS selectors match.", [".more"])
    screenshots: bool = key(False, values.boolean, "Store a screenshot with each rendering.")
    qa: bool = key(False, values.boolean, "After each harvest, check in a browser how its pages replay.")
    browser: str | None = key(
        None, values.text, "The browser's program. Unset, Chromium or Chrome.", "/usr/bin/chromium"
    )
    browser_sandbox: bool = key(True, values.boolean, "Turn off only where the browser's sandbox cannot work.")
    database: str | None = key(
        None,
        values.database_url,
        "Also record this database. Leave its password out.",
        "postgresql://reader@localhost/shop",
        secret=True,
    )
    database_password_file: str | None = _path("A file with the database's password.", "/etc/harvester/database")
    database_exclude: tuple[str, ...] = key(
        (), values.texts, "Tables and columns that are never read.", ["sessions", "users.password"]
    )
    memento: str = key(
        "2.1", values.memento_pattern, "The pattern of RFC 7089 that `serve` follows: 2.1, 2.2, 2.3 or 4."
    )
    redis: str | None = key(
        None, values.redis_url, "A Redis server. Unset, one is embedded.", "redis://localhost", saved=False, secret=True
    )
    workers: int = key(1, values.integer(1, 256), "Processes that share a run. Needs a Redis server.", 4, saved=False)
    spider: str | type | None = key(  # noqa: RUF009
        None, values.class_or_path, "A subclass of the spider.", "plugins.NewsSpider", saved=False
    )
    python_path: str | None = _path("A folder with your own Python modules.", "../code")
    scrapy: Mapping[str, Any] | None = key(
        None, values.scrapy_table, "Scrapy's settings.", {"LOG_FILE": "crawl.log"}, saved=False, secret=True
    )
    limits: Limits = field(default_factory=Limits)

    @property
    def is_limited(self) -> bool:
        """Whether a run may have to choose among its URLs."""
        return bool(self.budget or self.max_time or self.max_pages or self.max_bytes)

    def public(self) -> dict[str, Any]:
        """What a manifest records."""
        secret = {each.name for each in fields(self) if each.metadata.get("secret")}
        spider = f"{self.spider.__module__}.{self.spider.__name__}" if isinstance(self.spider, type) else self.spider
        shown = asdict(replace(self, scrapy=None, spider=spider))
        return {name: value for name, value in shown.items() if name not in secret}


class SettingError(Exception):
    """`key` is the name as the user spelled it, so that a caller can say where it stands."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def overridden(section: Section, given: Mapping[str, object]) -> Section:
    """A copy with the given values, checked. Raises SettingError."""
    keys = {each.name: each for each in fields(section)}
    changes: dict[str, Any] = {}
    for spelled, value in given.items():
        name = spelled.replace("-", "_")
        if name not in keys:
            raise SettingError(spelled, f'unknown key "{spelled}"{_advice(name, keys, section)}')
        try:
            if "check" in keys[name].metadata:
                changes[name] = keys[name].metadata["check"](value)
            elif isinstance(value, Mapping):
                changes[name] = overridden(getattr(section, name), value)
            else:
                raise ValueError(f"a table, [{name}]")
        except ValueError as error:
            raise SettingError(spelled, f"{spelled} must be {error}") from None
    return replace(section, **changes)


def _advice(name: str, keys: Iterable[str], section: object) -> str:
    if any(name == each.name for each in fields(Settings)):
        if isinstance(section, Limits):
            return " (it belongs above the first [table])"
        return " (it belongs in a site's harvester.toml, or under the folder's [defaults])"
    if any(name == each.name for each in fields(Limits)):
        return " (it belongs under [limits])"
    close = difflib.get_close_matches(name.lower(), keys, n=1)
    return f' (did you mean "{close[0]}"?)' if close else ""

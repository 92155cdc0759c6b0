"""A real console on a folder of sites, with a token and a session for each of its accounts."""

import json
import re
import sqlite3
from contextlib import closing, contextmanager
from urllib.parse import urlencode

from argon2 import PasswordHasher

from harvester.sites import Sites
from harvester.sites.accounts import SESSION, Accounts
from harvester.sites.jobs import CONSOLE
from harvester.sites.launching import runner_lock
from harvester.sites.layout import SitesLayout
from harvester.sites.locks import locked
from tests.sites.working import work_off
from tests.support.driver import Driver
from tests.support.serving import serving

PASSWORD = "correct horse battery"
# A hash names its own costs, so the server checks this one at once.
CHEAP_HASH = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
ACCOUNTS = {
    "vera": ("viewer", ()),
    "carl": ("curator", ("law",)),
    "ada": ("admin", ()),
    "otto": ("admin", ("art",)),
}


def page(title, body=""):
    return f'<!doctype html><html lang="en"><title>{title}</title><main><h1>{title}</h1>{body}</main>'


def proof_in(got):
    return re.search(r'name="proof" value="(\w+)"', got.text)[1]


def cookie_in(got):
    return got.headers["Set-Cookie"].partition(";")[0]


class Desk:
    def __init__(self, root, *, passwords=()):
        self.root, self.layout, self.sites = root, SitesLayout(root), Sites(root, warn=lambda message: None)
        self.client, self.prefix, self._tokens, self._cookies = None, "", {}, {}
        for name, (role, tags) in ACCOUNTS.items():
            self.sites.add_user(name, role, tags)
        for name in passwords:
            self.set_password(name)

    def set_password(self, name):
        self.sql("accounts", "UPDATE users SET password = ? WHERE name = ?", CHEAP_HASH, name)

    def add(self, name, site, **settings):
        """As a shell adds it, and with its first harvest. A running console would find it due meanwhile."""
        self.sites.add(site.home, name=name, paused=bool(self.client), delay=0, retries=0, **settings)
        return self.crawl(name, site)

    def crawl(self, name, site):
        return Driver(self.root / name, site).crawl().run

    @contextmanager
    def serving(self, *flags):
        with serving("-a", self.root, "--manage", *flags) as self.client:
            yield self

    def idle(self):
        """While an earlier console's runner seems to be at work, jobs only wait."""
        return locked(runner_lock(self.layout, CONSOLE))

    def bearer(self, who):
        if who not in self._tokens:
            self._tokens[who] = self.sites.add_token("tests", who)
        return {"Authorization": f"Bearer {self._tokens[who]}"}

    def forget_tokens(self):
        self._tokens.clear()

    def new_session(self, who):
        """Without the time that a password takes."""
        accounts = Accounts(self.layout)
        name = cookie_in(self.client.get(f"{self.prefix}/login")).partition("=")[0]
        return {"Cookie": f"{name}={accounts.new_token(accounts.named(who), SESSION)}"}

    def cookie(self, who):
        if who not in self._cookies:
            self._cookies[who] = self.new_session(who)
        return self._cookies[who]

    def api(self, who, method, path, body=None):
        headers = self.bearer(who) | {"Content-Type": "application/json"}
        return self.client.get(f"{self.prefix}/api{path}", headers, method, None if body is None else json.dumps(body))

    def json(self, who, method, path, body=None):
        got = self.api(who, method, path, body)
        assert got.status < 300, got.text
        return json.loads(got.body or "null")

    def refusal(self, who, method, path, body=None):
        got = self.api(who, method, path, body)
        assert got.status >= 400, got.text
        return got.status, json.loads(got.body)["error"]

    def get(self, who, path):
        return self.client.get(self.prefix + path, self.cookie(who))

    def send(self, path, headers, **fields):
        return self.client.get(self.prefix + path, FORM | headers, "POST", urlencode(fields, doseq=True))

    def post(self, who, path, /, **fields):
        return self.send(path, self.cookie(who), proof=proof_in(self.get(who, "/account")), **fields)

    def sign_in(self, name, password=PASSWORD, headers=()):
        form = self.client.get(f"{self.prefix}/login")
        headers = {"Cookie": cookie_in(form), **dict(headers)}
        return self.send("/login", headers, proof=proof_in(form), name=name, password=password)

    def finished(self, *jobs):
        """For a desk that is `idle`."""
        work_off(self.layout, CONSOLE)
        return [self.sites.job(job["id"]) for job in jobs]

    def sql(self, file, query, *values):
        with closing(sqlite3.connect(self.layout.own / f"{file}.sqlite", timeout=30)) as db, db:
            return db.execute(query, values).fetchall()

    def state(self):
        """All that an action can change, apart from the log."""
        patterns = ("*.toml", "*/*.toml", "*/secrets/*", "*/log/*.json")
        files = {path: path.read_bytes() for pattern in patterns for path in self.root.glob(pattern)}
        work = [self.sql("sites", f"SELECT * FROM {each}") for each in ("marks", "reviews")]
        work += self.sql("sites", "SELECT id, state, is_stopping FROM jobs WHERE NOT is_scheduled")
        return files, work, [self.sql("accounts", f"SELECT * FROM {each}") for each in ("users", "tokens")]


def sign_in(tab, url, name):
    tab.goto(url)
    tab.get_by_label("Name", exact=True).fill(name)
    tab.get_by_label("Password").fill(PASSWORD)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")

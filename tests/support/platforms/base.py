"""What the applications share: their articles, the editor's verbs, and a server."""

import random
import struct
import subprocess
import tempfile
import time
import zlib
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.support.platforms.prose import CATEGORIES, TAGS, Prose
from tests.support.platforms.relay import relay
from tests.support.serving import free_port, wait_for

DAY = 86_400


@dataclass
class Article:
    title: str
    text: str
    category: str
    tags: list[str]
    date: int  # Of publication, in Unix time.
    image: str | None = None  # As the application's markup names it.
    id: int | None = None  # The application's own, if it has one.


def _png(seed, side=64):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rng = random.Random(seed)
    rows = b"".join(b"\0" + rng.randbytes(3) * side for _ in range(side))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


class Platform(ABC):
    """A context manager that installs an application in a temporary folder, fills it and serves it.

    `pages` maps the title of each published article to its URL, oldest first. `prose` writes more titles and texts.
    """

    def __init__(self, articles=30, *, seed=1):
        self.prose, self._random = Prose(seed), random.Random(seed)
        self.pages, self.articles, self.menu, self._seen = {}, {}, [], []
        now = int(time.time())
        for date in sorted(self._random.sample(range(now - 1000 * DAY, now - 3 * DAY), articles)):
            self._draft(self.prose.title(), self.prose.text(), date)

    def __enter__(self):
        with ExitStack() as self._stack:
            self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
            port = free_port()
            self.origin = f"http://127.0.0.1:{self._stack.enter_context(relay(port, self._seen))}"
            self.home = f"{self.origin}/"
            self._install()
            self._publish(*self.articles.values())
            self._set_menu()
            self.night()
            self._serve(port)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def add(self, title, text):
        self._publish(self._draft(title, text, int(time.time())))

    def edit(self, title, text):
        """Replaces the text. The old one is `articles[title].text`."""
        self.articles[title].text = text
        self._save([self.articles[title]])

    def delete(self, title):
        del self.pages[title]
        self._delete(self.articles.pop(title))

    def rename(self, title, new_title):
        """Changes both the title and the address. What the old address then answers is up to the application."""
        del self.pages[title]
        article = self.articles[new_title] = self.articles.pop(title)
        article.title = new_title
        self.pages[new_title] = self._rename(article, title)

    def change_menu(self, label):
        """Adds a link to the home page to the navigation of every page."""
        self.menu.append(label)
        self._set_menu()

    def upload(self, title):
        """Puts a new image in the article, and returns the URL by which the page embeds it."""
        article, file = self.articles[title], self.folder / f"picture{self._random.randrange(10**6)}.png"
        file.write_bytes(_png(file.name))
        article.image, url = self._upload(article, file)
        self._save([article])
        return url

    def requests(self):
        """The path, status and bytes of each request since the last call."""
        return [self._seen.pop(0) for _ in range(len(self._seen))]

    @abstractmethod
    def night(self):
        """Does what a day's passing would: caches expire, and nightly jobs run."""

    @abstractmethod
    def _install(self): ...

    @abstractmethod
    def _server(self, port):
        """The command that serves the application."""

    @abstractmethod
    def _save(self, articles):
        """Creates or updates them, and returns their URLs."""

    @abstractmethod
    def _delete(self, article): ...

    @abstractmethod
    def _rename(self, article, old_title):
        """Returns the new URL."""

    @abstractmethod
    def _set_menu(self): ...

    @abstractmethod
    def _upload(self, article, file):
        """Returns the image's name for `Article.image`, and its URL."""

    def _draft(self, title, text, date):
        category = CATEGORIES[len(self.articles) % len(CATEGORIES)]
        self.articles[title] = Article(title, text, category, self._random.sample(TAGS, 2), date)
        return self.articles[title]

    def _publish(self, *articles):
        self.pages.update(zip((each.title for each in articles), self._save(articles), strict=True))

    def _environment(self):
        return None

    def _run(self, *line, given=""):
        options = {"cwd": self.folder, "env": self._environment(), "capture_output": True, "text": True}
        done = subprocess.run(list(map(str, line)), input=given, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _serve(self, port):
        log = self._stack.enter_context((self.folder / "server.log").open("w"))
        line = list(map(str, self._server(port)))
        server = subprocess.Popen(line, cwd=self.folder, env=self._environment(), stdout=log, stderr=log)
        self._stack.enter_context(server)
        self._stack.callback(server.kill)
        wait_for(port, server)

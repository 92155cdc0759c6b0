"""A blog whose front pages list its posts, four to a page, in one of several usual ways."""

import random
from dataclasses import dataclass


@dataclass
class Post:
    title: str
    text: str
    day: int
    more: str = ""


class Blog:
    STYLES = ("cards", "teasers", "links")

    def __init__(self, site, style):
        self.site, self.style, self.rng = site, style, random.Random(1)
        self.posts, self.menu, self.intro, self._published = {}, "", "We are open. Fee: $10.", set()
        for letter in "abcdefghijkl":
            self.add(f"/post-{letter}", f"Story {letter} of the town")
        self.publish()

    def add(self, path, title):
        words = ("".join(self.rng.choices("aeioubdfgklmnprst", k=6)) for _ in range(80))
        self.posts[path] = Post(title, " ".join(words), len(self.posts) + 1)

    def publish(self):
        pages = {
            path: self._page(
                post.title, f'<p>May {post.day}, 2026</p><p>{post.text}</p>{post.more}<a href="/">News</a>'
            )
            for path, post in self.posts.items()
        }
        entries = [self._entry(path, post) for path, post in reversed(self.posts.items())]
        paths = ["/", *(f"/page/{number}/" for number in range(2, (len(entries) + 3) // 4 + 1))]
        for at, path in enumerate(paths):
            turns = " ".join(f'<a href="{each}">{n}</a>' if each != path else str(n) for n, each in enumerate(paths, 1))
            listed = f"<ul>{''.join(entries[4 * at : 4 * at + 4])}</ul><p>{len(entries)} posts</p><p>{turns}</p>"
            pages[path] = self._page("News", f"<p>{self.intro}</p>" * (path == "/") + listed)
        for path in self._published - pages.keys():
            del self.site[path]
        self.site.update(pages)
        self._published = set(pages)

    def _entry(self, path, post):
        link, start = f'<a href="{path}">{post.title}</a>', f"{post.text[:100]}…"
        return {
            "cards": f'<li><p>May {post.day}, 2026</p><h2>{link}</h2><p>{start}</p><a href="{path}">Read more</a>',
            "teasers": f"<li>{link}<p>{start}</p>",
            "links": f"<li>2026-05-{post.day:02} {link}",
        }[self.style]

    def _page(self, title, body):
        return f"<title>{title} | The Herald</title><nav>Menu {self.menu}</nav><main><h1>{title}</h1>{body}</main>"

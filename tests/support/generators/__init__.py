"""Small sites of our own, built by real generators and served as a static host would serve them."""

import fcntl
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.driver import CHECKOUT
from tests.support.server import Reply, redirect

SOURCES = Path(__file__).parent
TOOLS = CHECKOUT / ".tools/generators"
# Generators want the site's address when they build, and its port is not known until it is served.
PLACEHOLDER = b"http://site.invalid"
COMMANDS = {
    "sphinx": "bin/sphinx-build --quiet --fail-on-warning --doctree-dir doctrees . dist",
    "mkdocs": "bin/mkdocs build --quiet --strict --site-dir dist",
    "app": "node_modules/.bin/vite build",
}


def installed(path):
    return TOOLS / path if (TOOLS / ".ready").exists() else pytest.skip("needs the site generators: make tools")


def build(source, command, tools):
    """The folder that the command builds as `dist`. It is kept until the source or the pinned tools change."""
    files = sorted(path for path in source.rglob("*") if path.is_file())
    recipe = [command, (tools / ".ready").read_bytes(), *((path.name, path.read_bytes()) for path in files)]
    result = tools / "built" / f"{source.name}-{sha256(repr(recipe).encode()).hexdigest()[:12]}"
    result.parent.mkdir(exist_ok=True)
    with result.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not result.exists():
            # Node looks for packages in the folders above a source.
            with TemporaryDirectory(dir=tools) as scratch:
                work = shutil.copytree(source, Path(scratch, source.name))
                program, *arguments = command.split()
                done = subprocess.run([tools / program, *arguments], cwd=work, capture_output=True, text=True)
                assert done.returncode == 0, done.stdout + done.stderr
                (work / "dist").rename(result)
    return result


def publish(site, name):
    """Puts "sphinx", "mkdocs" or "app" on a `Site`, where a test can edit or remove its files."""
    host(site, build(SOURCES / name, COMMANDS[name], installed(".")), single_page=name == "app")


def host(site, folder, single_page=False):
    """Ignores queries, serves a folder's index.html, and for a single-page app gives that for every route."""
    for file in folder.rglob("*"):
        if file.is_file() and file.suffix != ".gz":
            site[f"/{file.relative_to(folder)}"] = file.read_bytes().replace(PLACEHOLDER, site.origin.encode())

    def answer(hit):
        path, mark, query = hit.path.partition("?")
        if (file := path + "index.html" if path.endswith("/") else path) in site:
            return site[file]
        if f"{path}/index.html" in site:
            return redirect(f"{path}/{mark}{query}")
        if single_page and "." not in path:
            return site["/index.html"]
        return Reply(site.get("/404.html", "Nothing here"), 404, {"Content-Type": "text/html"})

    site.fallback = answer

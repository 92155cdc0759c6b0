"""The tutorial, run as it stands; and the manual's links and commands."""

import re
import shlex
import subprocess
import sys

import pytest
import typer

from harvester import cli
from tests.support.driver import CHECKOUT, command, program
from tests.support.serving import serving

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
COMMANDS = typer.main.get_command(cli.app)
ENTER = "Press Enter in the bakery's terminal"


def as_pattern(shown):
    """Times, seconds and sizes may differ, and three dots stand for anything."""
    pattern = re.escape(shown.strip()).replace(r"\.\.\." + "\\\n", "(?s:.*?)").replace(r"\.\.\.", "(?s:.*?)")
    pattern = re.sub(r"\d{4}\\-\d\d\\-\d\dT[\d:]+Z", r"\\S+Z", pattern)
    return re.sub(r"\d+(?:\\\.\d)?\\ (s|kB|MB|B)\b", r"[\\d.]+ (?:s|[kM]?B)", pattern)


def test_the_tutorial(tmp_path, monkeypatch):
    program("chromium")
    monkeypatch.chdir(tmp_path)
    text, ran = (CHECKOUT / "docs/tutorial.md").read_text(), []
    line = [sys.executable, *re.search(r"^python (-m \S+)$", text, re.MULTILINE)[1].split(), "0"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bakery:
        text = text.replace("http://127.0.0.1:8000", re.search(r"http://[\d.:]+", bakery.stdout.readline())[0])
        for step in re.finditer(rf"{ENTER}|^\$ harvester (.*)\n((?:(?!\$ |```).*\n)*)", text, re.MULTILINE):
            if step[0] == ENTER:
                print(file=bakery.stdin, flush=True)
                bakery.stdout.readline()
            elif step[1] == "serve":
                with serving() as server:
                    assert "A free bun" in server.get(re.search(r"8080(/web/[^>]+)", text)[1]).text
            else:
                done = command(*shlex.split(step[1]))
                assert re.fullmatch(as_pattern(step[2]), (done.out + done.err).strip()), done
                ran.append(done.status)
    assert [status for status in ran if status] == [1, 4]
    assert len(ran) == text.count("\n$ ") - 1


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    broken, reached = [], {PAGES[0]}
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            reached.add(target := (page.parent / path).resolve() if path else page)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert (broken, set(PAGES) - reached) == ([], set())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_the_examples_name_commands_and_flags_that_exist(page):
    for line in re.findall(r"^(?:\$ )?harvester ([a-z].*)", page.read_text().replace("\\\n", " "), re.MULTILINE):
        words, found = shlex.split(line.partition(" | ")[0], comments=True), COMMANDS
        while getattr(found, "commands", None):
            found = found.commands[words.pop(0)]
        known = {name for each in found.params for name in (*each.opts, *each.secondary_opts)}
        assert {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= known, line

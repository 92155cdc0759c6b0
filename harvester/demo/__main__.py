import secrets
import shlex
import sys
from itertools import count
from pathlib import Path

from harvester.cli import run
from harvester.demo.bakery import serving
from harvester.demo.site import files
from harvester.sites import Sites


def _harvester(*arguments: str) -> None:
    print(f"\n$ harvester {shlex.join(arguments)}", flush=True)
    if status := run(arguments):
        sys.exit(status)


def main(parent: Path) -> None:
    folder = next(path for number in count(1) if not (path := parent / str(number)).exists())
    archive = ("--archive", str(folder / "archive"))
    with serving() as bakery:
        for bakery.day in (1, 2, 3):
            _harvester("crawl", *([f"{bakery.origin}/"] if bakery.day == 1 else []), *archive)
    _harvester("changes", *archive)
    _harvester("snapshot", str(folder / "day-1"), "--at", "r000001", *archive)
    _open_to_the_console(folder, bakery.origin)


def _open_to_the_console(folder: Path, origin: str) -> None:
    """The archive becomes one of a folder of sites. A fourth day waits, for whoever wants to press Harvest now."""
    sites, password = Sites(folder), secrets.token_urlsafe(9)
    sites.take_in(folder / "archive", title="Corner Bakery", tags="demo")
    sites.add_user("demo", "admin", password=password)
    (later := folder / "day-4").mkdir()
    for path, text in files(4, origin).items():
        (later / (path.lstrip("/") or "index.html")).write_text(text, encoding="utf-8")
    program, python = (shlex.quote(str(Path(sys.executable).with_name(name))) for name in ("harvester", "python"))
    port, place = origin.rpartition(":")[2], shlex.quote(str(folder))
    print("\nThe bakery is offline now. To harvest it once more, first bring it back:")
    print(f"  {python} -m http.server {port} --bind 127.0.0.1 --directory {place}/day-4")
    print(f"To open the console, run this, go to http://127.0.0.1:8080/ and sign in as demo, password {password}")
    print(f"  {program} serve --manage --archive {place}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))

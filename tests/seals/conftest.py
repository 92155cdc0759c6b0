import subprocess
from contextlib import ExitStack, closing
from itertools import count

import pytest

from harvester.archive.layout import Layout
from harvester.archive.reader import Reader
from harvester.seals.proofs import prove
from tests.support.authority import Authority
from tests.support.server import links


@pytest.fixture
def new_authority(tmp_path):
    numbers = count()
    with ExitStack() as stack:
        yield lambda *name, **more: stack.enter_context(Authority(tmp_path / f"tsa{next(numbers)}", *name, **more))


@pytest.fixture
def tsa(new_authority):
    return new_authority()


@pytest.fixture
def harvested(site, driver):
    site.update({"/": links("/terms", "/secret", "/old"), "/terms": "Fees: none", "/secret": "Hush", "/old": "Old"})
    driver.crawl()
    return driver


def proof_of(driver, *paths, origin=None, **options):
    """Of every version of those pages."""
    with closing(Reader(Layout(driver.path))) as reader:
        return prove(
            reader,
            [row for path in paths for row in reader.index.versions((origin or driver.site.origin) + path)],
            **options,
        )


def follow_instructions(folder, instructions, files, body, root):
    """Pastes the commands into a POSIX shell, and gives the verdicts."""
    for name, data in {**{f"proof/{name}": data for name, data in files.items()}, "captures/page.html": body}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    (folder / "authority-root.pem").write_bytes(root.read_bytes())
    script = "\n".join(line for line in instructions.splitlines() if line.startswith("    "))
    said = subprocess.run(["sh"], input=script, cwd=folder, capture_output=True, text=True).stdout
    return [line for line in said.splitlines() if line.startswith(("OK: ", "FAILED: ", "NO TIME: ", "NOT SIGNED: "))]

from itertools import count

import pytest

from tests.support.driver import command


@pytest.fixture
def take(tmp_path):
    """Imports files with those contents, by the command."""
    numbers = count()

    def take(*contents, archive="archive"):
        paths = [tmp_path / f"{next(numbers)}.warc" for _ in contents]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return command("import", *paths, "-a", tmp_path / archive)

    return take

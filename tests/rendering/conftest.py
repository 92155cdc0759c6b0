import shutil
from pathlib import Path

import pytest

from tests.support.driver import Driver

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def kept(tmp_path):
    """Opens a copy of a fixture archive. None is ever made anew."""
    return lambda name: Driver(Path(shutil.copytree(FIXTURES / name, tmp_path / name)), None)

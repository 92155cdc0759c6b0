import pytest

from tests.support.driver import program


@pytest.fixture(autouse=True)
def _chromium():
    program("chromium")

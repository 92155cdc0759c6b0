import os

import pytest


@pytest.fixture(scope="module", autouse=True)
def _own_environment_for_shared_servers():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("HARVESTER_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setattr("spiders.inspect.second_look.PAUSE_SECONDS", 0)
        patch.setattr("spiders.inspect.observer.PAUSE_SECONDS", 0)
        yield

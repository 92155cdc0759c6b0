from types import SimpleNamespace

from harvester.console.refusals import refusal
from harvester.errors import BusyError, DamageError


def test_only_the_servers_own_failures_reach_its_log(tmp_path):
    told = []
    shared = SimpleNamespace(folder=SimpleNamespace(root=tmp_path), warn=told.append)
    for path, error in [
        ("/api/sites/a/restrictions", BusyError("wait")),
        ("/api/sites/a/restrictions", DamageError("a hole")),
        ("/sites/a/key/1_secret/web/", OSError("full")),
    ]:
        refusal(SimpleNamespace(shared=shared, path=path, is_api=True, request=SimpleNamespace(method="POST")), error)
    assert told == ["POST /api/sites/a/restrictions failed: a hole", "POST /sites/a failed: full"]

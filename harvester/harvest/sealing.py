"""Sealing as an archive's settings ask: on request, and after every run."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from harvester.archive.layout import Layout
from harvester.config.settings import Settings
from harvester.errors import HarvesterError, Remark, UsageError, one_line
from harvester.harvest.setup import absolute, checked, saved_settings

if TYPE_CHECKING:
    from harvester.seals.sealing import Sealing

Warn = Callable[[str], None]
_KEYS = ("seal", "tsa", "tsa_ca", "sign", "signing_key")


def seal_settings(layout: Layout, given: Mapping[str, object]) -> Settings:
    own = {name: absolute(name, given[name]) for name in _KEYS if given.get(name) is not None}
    return checked(saved_settings(layout), own)


def seal_now(layout: Layout, settings: Settings, warn: Warn, *, renew: bool = False) -> "Sealing":
    from harvester.seals.keys import archive_key
    from harvester.seals.pem import read_roots
    from harvester.seals.sealing import seal

    if not (settings.tsa or settings.sign):
        raise UsageError("a seal needs a timestamp or a signature; name an authority with --tsa, or let it be signed")
    roots_file, key_file = (
        layout.root / Path(path).expanduser() if path else None for path in (settings.tsa_ca, settings.signing_key)
    )
    roots = read_roots(roots_file if settings.tsa else None)
    key = archive_key(layout, key_file, lambda made: warn(Remark(made))) if settings.sign else None
    done = seal(layout, settings.tsa, roots, key, warn, renew=renew)
    if done.problem:
        warn(f"{done.problem}; {done.run} has no timestamp yet, and the next seal will cover it")
    return done


@contextmanager
def sealing(layout: Layout, warn: Warn, given: Mapping[str, object] | None = None) -> Iterator[None]:
    """Around whatever may commit runs. One that fails may still have committed its own, or an interrupted one."""
    before = layout.run_numbers()[-1:]
    try:
        yield
    except (HarvesterError, OSError):
        _after(layout, before, warn, given or {})
        raise
    _after(layout, before, warn, given or {})


def _after(layout: Layout, before: list[int], warn: Warn, given: Mapping[str, object]) -> None:
    if layout.run_numbers()[-1:] != before:
        seal_after_run(layout, warn, given)


def seal_after_run(layout: Layout, warn: Warn, given: Mapping[str, object]) -> None:
    """The run is committed, so whatever goes wrong here is only a warning."""
    try:
        settings = seal_settings(layout, given)
        if settings.tsa is not None if settings.seal is None else settings.seal:
            seal_now(layout, settings, warn)
    except (HarvesterError, OSError) as error:
        warn(f"the run was not sealed: {one_line(error)}")

"""Sealing as an archive's settings ask: on request, and after every run."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harvester.archive.layout import Layout
from harvester.config.settings import Settings
from harvester.errors import HarvesterError, Remark, UsageError, one_line
from harvester.files import users_path
from harvester.harvest.setup import absolute, checked, saved_settings

if TYPE_CHECKING:
    from cryptography import x509

    from harvester.seals.keys import Key
    from harvester.seals.sealing import Sealing

Warn = Callable[[str], None]
_KEYS = ("seal", "tsa", "tsa_ca", "sign", "signing_key")


def seal_settings(layout: Layout, given: Mapping[str, object]) -> Settings:
    own = {name: absolute(name, given[name]) for name in _KEYS if given.get(name) is not None}
    return checked(saved_settings(layout), own)


def signing_key(layout: Layout, settings: Settings, warn: Warn) -> "Key":
    """It is made if need be."""
    from harvester.seals.keys import archive_key

    named = layout.root / users_path(settings.signing_key) if settings.signing_key else None
    return archive_key(layout, named, lambda made: warn(Remark(made)))


def existing_key(layout: Layout, warn: Warn) -> "Key | None":
    """For what is signed only if the archive has a key. A server's user may not be allowed to read that."""
    from harvester.seals.keys import FILE, load_key

    try:
        settings = saved_settings(layout)
        path = layout.root / users_path(settings.signing_key or FILE)
        return load_key(path) if settings.sign and (settings.signing_key or path.exists()) else None
    except (HarvesterError, OSError) as error:
        warn(f"this is not signed, since the archive's key cannot be used: {one_line(error)}")
        return None


def own_roots(layout: Layout, settings: Settings, warn: Warn) -> "list[x509.Certificate]":
    """For choosing among timestamps. A copy of the archive may lack the file."""
    try:
        return _roots(layout, settings)
    except HarvesterError as error:
        warn(f"the setting tsa_ca cannot be used, so the earliest timestamp is taken: {one_line(error)}")
        return []


def _roots(layout: Layout, settings: Settings) -> "list[x509.Certificate]":
    from harvester.seals.pem import read_roots

    return read_roots(layout.root / users_path(settings.tsa_ca) if settings.tsa_ca else None)


def seal_now(layout: Layout, settings: Settings, warn: Warn, *, renew: bool = False) -> "Sealing":
    from harvester.seals.sealing import seal

    if not (settings.tsa or settings.sign):
        raise UsageError("a seal needs a timestamp or a signature; name an authority with --tsa, or let it be signed")
    roots = _roots(layout, settings) if settings.tsa else []
    key = signing_key(layout, settings, warn) if settings.sign else None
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

"""Copying a folder of sites, and getting it back. A copy lies outside the folder, so only a shell may name one."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from harvester.archive.layout import Layout
from harvester.arguments import OnProgress, PathLike, checking
from harvester.config.folder import FILE, OWN_FOLDER
from harvester.config.values import percent
from harvester.copies.kinship import foreign, require_apart
from harvester.copies.records import forget, read_records
from harvester.copies.standing import known_targets
from harvester.copies.store import Store, address_of, open_store
from harvester.errors import Exit, HarvesterError, UsageError, one_line
from harvester.sites.acting import Acting

if TYPE_CHECKING:
    from harvester.api.copying import Mended
    from harvester.copies.replicating import Copied


@dataclass(frozen=True)
class Restored:
    files: list[str]
    """The folder's own that were taken."""
    sites: dict[str, "Mended"] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    """By site."""


class Copying(Acting):
    def replicate(
        self,
        target: PathLike | None = None,
        *,
        check: bool = False,
        sample: float | str | None = None,
        progress: OnProgress = None,
    ) -> list["Copied"]:
        """As `Archive.replicate`, for each site under its name. The folder's own files come last, with no `site`."""
        from harvester.copies.replicating import Copied, replicate_each
        from harvester.harvest.setup import saved_settings
        from harvester.sites.own_copy import named_targets, require_ours, send_own

        self._require_shell("copy")
        self._layout.require()
        with checking("a sample must be"):
            share = 100 if check else percent(sample or 0)
        known = dict.fromkeys((*named_targets(self._layout), *read_records(Layout(self._layout.own))))
        done, usable = list[Copied](), list[str]()
        for each in (wanted := list(known) if target is None else [address_of(target)]):
            try:
                require_ours(self._layout, open_store(each))
                usable.append(each)
            except (HarvesterError, OSError) as error:
                done.append(Copied(each, error=one_line(error), status=getattr(error, "status", Exit.FAILED)))
        for name in self._layout.names():
            layout, targets = Layout(self._layout.root / name), [f"{each}/{name}" for each in usable]
            try:
                layout.require()
                own = known_targets(layout, saved_settings(layout)) if target is None else []
                targets += [each for each in own if each.removesuffix(f"/{name}") not in wanted]
            except (HarvesterError, OSError) as error:
                done.append(Copied("", error=one_line(error), status=Exit.FAILED, site=name))
                if not layout.root.exists():
                    continue
            done += [replace(each, site=name) for each in replicate_each(layout, targets, share, self._warn, progress)]
        done += [send_own(self._layout, each, self._warn) for each in usable]
        if not done:
            raise UsageError(f"{self.path} has no copy yet; name a folder or s3://BUCKET/PREFIX")
        return done

    def restore(self, source: PathLike, *, progress: OnProgress = None) -> Restored:
        """As `Archive.restore`, for every site in the copy, and for the folder's settings and databases."""
        from harvester.api import Archive
        from harvester.sites.own_copy import fetch_own

        self._require_shell("restore")
        self._layout.require_usable()
        require_apart(Layout(self._layout.root), store := open_store(address_of(source)))
        if not is_folder_copy(store):
            raise UsageError(f"{store.address} holds no copy of a folder of sites")
        done = Restored(fetch_own(self._layout, store, self._warn))
        for name in (names := _sites_in(store)):
            try:
                archive = Archive(self._layout.root / name, warn=self._warn)
                done.sites[name] = archive.restore(f"{store.address}/{name}", progress=progress)
            except (HarvesterError, OSError) as error:
                done.errors[name] = one_line(error)
        for name in sorted({*self._layout.names()} - {*names}):
            self._warn(f"{name} is not in the copy, and was not looked at")
        self._layout.create()
        return done

    def forget_copy(self, target: PathLike) -> None:
        """Stops watching a copy of the folder, which stays where it is."""
        from harvester.sites.own_copy import named_targets

        self._require_shell("forget a copy")
        if (address := address_of(target)) in named_targets(self._layout):
            raise UsageError(f"the setting `copies` names {address}; take it out there first")
        places = {self._layout.root / name: f"{address}/{name}" for name in self._layout.names()}
        if not sum(forget(Layout(root), each) for root, each in (places | {self._layout.own: address}).items()):
            raise UsageError(f"{self.path} knows of no copy in {address}")

    def copy_troubles(self) -> list[str]:
        """With the copies of the folder's own files. A site's are part of its health."""
        from harvester.sites.own_copy import own_troubles

        self._require_shell("look at copies")
        return own_troubles(self._layout)

    def _require_shell(self, action: str) -> None:
        if self.user:
            self._refuse(action, None, "that needs a shell")


def is_folder_copy(store: Store) -> bool:
    """Its sites may have arrived before its own files."""
    top = store.sizes()
    if FILE in top or f"{OWN_FOLDER}/" in top:
        return True
    return "log/" not in top and all(name.endswith("/") for name in foreign(set(top))) and bool(_sites_in(store))


def _sites_in(store: Store) -> list[str]:
    folders = (each[:-1] for each in foreign(set(store.sizes())) if each.endswith("/") and each[0] not in "./")
    return [name for name in folders if store.below(name).sizes().keys() & {"log/", "harvester.toml"}]

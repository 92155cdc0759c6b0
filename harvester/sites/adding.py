"""Adding sites, and taking in archives that exist."""

import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from harvester.archive.layout import Layout
from harvester.arguments import PathLike
from harvester.config.file import edit_settings, write_settings
from harvester.config.folder import FILE as FOLDER_FILE
from harvester.config.settings import Settings
from harvester.config.site import FILE, SiteRecord, read_record
from harvester.config.site_lists import Listed, listed_sites
from harvester.errors import ForbiddenError, UsageError
from harvester.harvest.setup import absolute
from harvester.sites.editing import Editing, in_words
from harvester.sites.layout import leads_nowhere
from harvester.sites.locks import locked
from harvester.sites.naming import free_name, slug_of
from harvester.sites.roles import ADMIN
from harvester.sites.standing import Standing, standings
from harvester.urls import parse_url, site_of

_MOST_AT_ONCE = 10_000


@dataclass(frozen=True)
class Added:
    name: str
    url: str | None
    is_new: bool
    """Otherwise it was there already, and has taken only the settings that a shell gave."""


@dataclass(frozen=True)
class _Wanted:
    seeds: tuple[str, ...]
    name: str | None
    given: Mapping[str, object]
    place: str = ""


@dataclass(frozen=True)
class _Plan:
    added: Added
    layout: Layout
    of_record: dict[str, object]
    of_settings: dict[str, object]


class Adding(Editing):
    def add(self, *urls: str, name: str | None = None, **settings: object) -> list[Added]:
        """Each URL is a site; with a `name`, all are the seeds of one. Keywords are as for `edit`."""
        if not urls:
            raise UsageError("give the address of a site")
        given, seeds = self._given(settings), tuple(dict.fromkeys(map(parse_url, urls)))
        groups = [seeds] if name is not None else [(seed,) for seed in seeds]
        return self._add([_Wanted(group, name, given) for group in groups])

    def add_list(self, text: str, source: str = "the list", /, **settings: object) -> list[Added]:
        """From a URL on each line, or CSV with headings. Keywords hold where a row is silent. It adds all or none."""
        wanted, usual = [], self._given(settings)
        for row, seeds in _merged(listed_sites(text, source, self._warn), source):
            cells: dict[str, object] = dict(row.cells)
            typed = str(cells.pop("name", ""))
            # Of a name in another script, only a stray digit would be left.
            name = slug if (slug := slug_of(typed)) and 2 * len(slug) > len(typed[:90]) else None
            if typed and typed != name:
                cells.setdefault("title", typed)
            if re.search(r"[*@]|\S \S+ \S", str(cells.get("every", ""))):
                cells["cron"] = cells.pop("every")
            unset = {"every": None, "cron": None} if cells.keys() & {"every", "cron"} else {}
            wanted.append(_Wanted(seeds, name, usual | unset | cells, f"{source} line {row.line}: "))
        return self._add(wanted)

    def take_in(self, archive: PathLike, name: str | None = None, **settings: object) -> Added:
        """An archive that lies elsewhere stays there, and the folder gets a link to it."""
        if self.user:
            self._refuse("add", None, "only a shell can name a folder")
        (outside := Layout(Path(archive).absolute())).require()
        self._layout.require_usable()
        is_inside = outside.root.parent.resolve() == self._layout.root.resolve() and name in (None, outside.root.name)
        layout = outside if is_inside else self._layout.new_archive(name or slug_of(outside.root.resolve().name))
        if not (is_there := layout.root.resolve() == outside.root.resolve()) and layout.root.exists():
            raise UsageError(f'there is already a site "{layout.root.name}"; give another --name')
        # Many archives are called "archive", and that site's disk may only be away.
        if not name and leads_nowhere(layout):
            raise UsageError(
                f'there is already a site "{layout.root.name}", whose link leads nowhere; '
                f"if this is its archive, give --name {layout.root.name}, and otherwise another"
            )
        for other in set(self._layout.names()) - {layout.root.name}:
            if (self._layout.root / other).resolve() == outside.root.resolve():
                raise UsageError(f'that archive is already the site "{other}"')
        of_record, of_settings = self._checked(layout.root.name, outside, self._given(settings), are_flags=True)
        self._layout.create()
        with locked(self._layout.locks / "settings"):
            if not is_there:
                self._link(layout, outside.root.resolve())
            self._take_back(layout, of_record, of_settings)
        seeds = standings(self._layout, [layout.root.name])[layout.root.name].seeds
        return Added(layout.root.name, next(iter(seeds), None), is_new=False)

    def _link(self, site: Layout, archive: Path) -> None:
        """In the place of a link that leads nowhere, it is the same site, whose archive has moved."""
        if has_moved := leads_nowhere(site):
            site.root.unlink()
        site.root.symlink_to(archive)
        if not has_moved:
            self._forget_jobs(site.root.name)
        self._log("link anew" if has_moved else "add", site.root.name)

    def _given(self, settings: Mapping[str, object]) -> dict[str, object]:
        given = {name: value for name, value in settings.items() if value is not None}
        self.require_keys(given, "add")
        return {name: absolute(name, value) for name, value in given.items()}

    def _add(self, wanted: list[_Wanted]) -> list[Added]:
        if len(wanted) > _MOST_AT_ONCE:
            raise UsageError(f"at most {_MOST_AT_ONCE:,} sites can be added at once")
        self._layout.require_usable()
        if not self._layout.exists():  # A slip should leave no folder behind.
            list(self._plans(wanted))
        self._layout.create()
        with locked(self._layout.locks / "settings"):
            plans = list(self._plans(wanted))
            for plan in plans:
                if plan.added.is_new:
                    self._make(plan)
                else:
                    self._take_back(plan.layout, plan.of_record, plan.of_settings)
        return [plan.added for plan in plans]

    def _plans(self, wanted: list[_Wanted]) -> Iterator[_Plan]:
        held = standings(self._layout, self._layout.names()) if self._layout.exists() else {}
        # A removed site that was never harvested leaves its name free.
        held = {name: each for name, each in held.items() if each.runs or each.problem or not each.record.removed}
        removed_first = sorted(held.items(), key=lambda pair: not pair[1].record.removed)  # So that a live one wins.
        by_seed = {seed: name for name, each in removed_first if self._sees(each.record.tags) for seed in each.seeds}
        taken = {name.lower() for name in (*held, FOLDER_FILE)}
        given_names = {each.name.lower() for each in wanted if each.name}
        for each in wanted:
            try:
                name = each.name if each.name is not None else by_seed.get(each.seeds[0])
                if name is not None and name in held:
                    yield self._plan_for_held(each, name, held[name])
                    continue
                name = free_name(each.seeds[0], taken, given_names) if name is None else name
                if name.lower() in taken:
                    raise UsageError(f'the name "{name}" is taken; give another')
                taken.add(name.lower())
                if (twin := by_seed.get(each.seeds[0])) and not held[twin].record.removed:
                    self._warn(f'{each.place}{each.seeds[0]} is also harvested as the site "{twin}"')
                yield self._plan_for_new(each, name)
            except (UsageError, ForbiddenError) as error:
                raise type(error)(f"{each.place}{error}") from None

    def _plan_for_new(self, each: _Wanted, name: str) -> _Plan:
        (layout := self._layout.new_archive(name)).require_usable()
        given = {"tags": self.user.tags if self.user else (), **each.given, "seeds": each.seeds}
        changes = self._checked(name, layout, given, is_new=True, are_flags=True)
        return _Plan(Added(name, each.seeds[0], True), layout, *changes)

    def _plan_for_held(self, each: _Wanted, name: str, held: Standing) -> _Plan:
        if not self._sees(held.record.tags) or not set(each.seeds) <= set(held.seeds or each.seeds):
            of = f" by {held.seeds[0]}" if held.seeds and self._sees(held.record.tags) else ""
            raise UsageError(f'the name "{name}" is taken{of}; give another')
        if held.record.removed and self.user and not self.user.is_at_least(ADMIN):
            self._refuse("add again", name, f'the site "{name}" has been removed; an admin can add it again')
        if leads_nowhere(layout := Layout(self._layout.root / name)):
            raise UsageError(f'the name "{name}" is taken by a link that leads nowhere; give another')
        # What was typed for a new site, or stands in an old spreadsheet, must not undo a colleague's edits.
        given = {} if self.user else dict(each.given)
        changes = self._checked(name, layout, given | ({} if held.seeds else {"seeds": each.seeds}), are_flags=True)
        return _Plan(Added(name, each.seeds[0], False), layout, *changes)

    def _make(self, plan: _Plan) -> None:
        """It is a site from the moment that harvester.toml appears, so that comes last and whole."""
        root = plan.layout.root
        shutil.rmtree(root / "secrets", ignore_errors=True)
        draft = Layout(self._layout.own / "new-site")
        shutil.rmtree(draft.root, ignore_errors=True)
        draft.root.mkdir()
        write_settings(draft.root / FILE, SiteRecord(), {}, "# What this site is, and when it is harvested.\n")
        write_settings(draft.config, Settings(), {})
        self._write(draft, plan.of_record, plan.of_settings)
        if root.exists():
            for name in (FILE, draft.config.name):
                shutil.move(draft.root / name, root / name)
        else:
            draft.root.rename(root)
        self._forget_jobs(plan.added.name)
        self._log("add", plan.added.name, in_words(plan.of_settings | plan.of_record))

    def _take_back(self, site: Layout, of_record: dict[str, object], of_settings: dict[str, object]) -> None:
        written = self._write(site, of_record, of_settings)
        if was_removed := read_record(site.root).removed:
            edit_settings(site.root / FILE, {"removed": None})
        if written or was_removed:
            self._log("add again" if was_removed else "edit", site.root.name, written)

    def _forget_jobs(self, name: str) -> None:
        """Those of an earlier site of that name."""
        with self._store.writing() as db:
            for table in ("jobs", "marks", "reviews", "told"):
                db.execute(f"DELETE FROM {table} WHERE site = ?", (name,))


def _merged(rows: list[Listed], source: str) -> list[tuple[Listed, tuple[str, ...]]]:
    """Each site's cells and seeds. Rows are of one site if they have the same name, or none and the same URL."""
    sites: dict[str, tuple[Listed, tuple[str, ...]]] = {}
    for row in rows:
        seed, place = parse_url(row.url), f"{source} line {row.line}"
        first, seeds = sites.get(key := row.cells.get("name", seed), (row, (seed,)))
        if site_of(seed) != site_of(seeds[0]):
            raise UsageError(f'{place}: the name "{key}" is already given to {seeds[0]}')
        for column in (column for column, cell in row.cells.items() if first.cells.get(column, cell) != cell):
            raise UsageError(f'{place}: line {first.line} gives this site another "{column}"; keep one of them')
        sites[key] = replace(first, cells=first.cells | row.cells), tuple(dict.fromkeys((*seeds, seed)))
    return list(sites.values())

import json
import shutil
import zipfile

import pytest

from harvester import Archive, Sites
from harvester.archive.layout import Layout
from harvester.errors import ForbiddenError, UsageError
from harvester.families import Excludes, family_pattern
from harvester.harvest.setup import saved_settings, settings_for
from harvester.sites.roles import User
from tests.support.driver import CHECKOUT, Driver, command, warc_records
from tests.support.server import links


def files_in(root):
    found = (path for path in root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if not {"cache", "work"} & set(path.relative_to(root).parts)}


def test_each_url_is_a_site_and_a_name_makes_them_one(folder):
    urls = "example.org", "https://example.org/physics/index.html", "https://example.org/law/"
    assert folder.command("add", *urls).status == 0
    assert folder.command("add", "https://b.example/x/", "https://b.example/y/", "--name", "both").status == 0
    assert list(folder.rows()) == ["both", "example.org", "example.org-law", "example.org-physics"]
    assert saved_settings(Layout(folder.path / "both")).seeds == ("https://b.example/x/", "https://b.example/y/")
    assert set(folder.health().values()) == {"new"}


def test_flags_are_saved_and_a_second_add_changes_only_what_it_gives(folder):
    flags = "--exclude", "/x*", "--depth", 2, "--max-time", "2h", "--no-external", "--every", "6h", "--tag", "A, b"
    folder.command("add", "https://example.org/", *flags)
    again = folder.command("add", "example.org", "--depth", 3, "--cron", "0 3 * * *", "--json")
    assert again.rows == [{"name": "example.org", "url": "https://example.org/", "is_new": False}]
    found = saved_settings(Layout(folder.path / "example.org"))
    assert (found.exclude, found.depth, found.max_time, found.external) == (("/x*",), 3, 7200, False)
    assert [(row["schedule"], row["tags"]) for row in folder.rows().values()] == [("0 3 * * *", ["a", "b"])]


@pytest.mark.parametrize(
    "flags",
    [
        *(("--name", name) for name in ("../up", "a/b", "", ".hidden", "_harvester", "harvester-sites.toml", "é")),
        *[("--every", "7"), ("--cron", "0 0 31 2 *"), ("--timezone", "Mars"), ("--every", "1d", "--cron", "@daily")],
        *[("--depth", "many"), ("--render-url", "/app/*"), ("--header", "X-Key: secret"), ("ftp://example.org/",)],
    ],
)
def test_a_slip_is_refused_and_leaves_nothing(folder, flags):
    assert folder.command("add", "https://example.org/", *flags).status == 2
    assert not folder.path.exists()


def test_a_name_is_never_given_to_another_address(folder):
    folder.command("add", "https://a.example/", "--name", "one")
    assert [folder.command("add", "https://b.example/", "--name", name).status for name in ("one", "ONE")] == [2, 2]
    assert [row["url"] for row in folder.rows().values()] == ["https://a.example/"]


def test_pause_resume_and_remove(folder):
    pages = folder.publish("a")
    folder.harvest_here()
    folder.command("pause", "a")
    assert [(row["health"], row["next_run"]) for row in folder.rows().values()] == [("paused", None)]
    assert folder.command("harvest").out == "There is no site to harvest.\n"
    folder.command("resume", "a")
    assert folder.health() == {"a": "good"}
    assert (folder.command("remove", "a").status, folder.rows()) == (0, {})
    assert [folder.command(verb, "a").status for verb in ("harvest", "pause", "remove")] == [2, 2, 2]
    folder.assert_exact("a")
    folder.command("add", pages.site.home)
    assert [(row["name"], row["run"]) for row in folder.rows().values()] == [("a", "r000001")]


def test_archives_are_taken_in_as_they_are(folder, tmp_path):
    outside = shutil.copytree(CHECKOUT / "tests/fixtures/format-1", tmp_path / "Old one")
    inside = shutil.copytree(outside, folder.path / "127.0.0.1_50551")  # As a fleet names it.
    before = files_in(outside) | files_in(inside)
    assert [row["run"] for row in folder.rows().values()] == ["r000003"]
    assert [folder.command("add", path).status for path in (outside, inside, outside)] == [0, 0, 0]
    assert {name: row["run"] for name, row in folder.rows().items()} == {inside.name: "r000003", "old-one": "r000003"}
    assert files_in(outside) | files_in(inside) == before
    assert [command(verb, "-a", folder.path / "old-one").status for verb in ("ls", "verify", "changes")] == [0, 0, 0]
    assert folder.command("add", outside, "--name", "twice").status == 2

    outside.rename(tmp_path / "unmounted")
    row = folder.rows()["old-one"]
    assert (row["health"], "leads nowhere" in row["health_reason"]) == ("bad", True)


def test_the_folders_defaults_and_a_sites_own(folder):
    folder.configure(
        'every = "1w"\n[defaults]\ndepth = 1\nca_file = "ca.pem"\nnoise = [{ css = ".n" }]\n'
        "[defaults.limits]\nstall = 70\nlease = 9\n"
    )
    folder.command("add", "https://a.example/", "https://b.example/")
    with (folder.path / "b.example/harvester.toml").open("a") as file:
        file.write('depth = 5\nca_file = "own.pem"\nlimits.stall = 80\n')
    found = [settings_for(Layout(folder.path / name), {}) for name in folder.rows()]
    assert [(each.depth, each.ca_file, each.limits.stall, each.limits.lease, each.noise[0].css) for each in found] == [
        (1, str(folder.path / "ca.pem"), 70, 9, ".n"),
        (5, str(folder.path / "b.example/own.pem"), 80, 9, ".n"),
    ]
    assert {row["schedule"] for row in folder.rows().values()} == {"every 1w"}


def test_a_flag_that_equals_the_folders_default_outlasts_it(folder):
    def held():
        found = [saved_settings(Layout(folder.path / name)) for name in folder.rows()]
        return [(each.depth, each.exclude) for each in found]

    folder.configure("[defaults]\ndepth = 1\n")
    folder.command("add", "a.example", "--depth", 1)
    folder.command("add", "b.example", "c.example", "d.example")
    folder.command("add", "b.example", "--depth", 1)
    for depth in (3, 1, None):
        folder.sites.edit("c.example", depth=depth)
    folder.sites.exclude_families("d.example", [])
    folder.sites.edit("d.example", depth=1, exclude=[])  # As a program sends back all that it was given.
    folder.configure('[defaults]\ndepth = 2\nexclude = ["/x"]\n')
    assert held() == [(1, ("/x",)), (1, ("/x",)), (2, ("/x",)), (2, ("/x",))]
    assert folder.command("add", "a.example", "--render-url", "/app/*").status == 2


def test_a_second_name_for_an_address_is_warned_of(folder):
    folder.sites.add("https://a.example/")
    folder.sites.add_list("Name,URL\nagain,a.example")
    assert folder.warnings == ['the list line 2: https://a.example/ is also harvested as the site "a.example"']


def test_a_link_that_leads_nowhere_can_be_mended_or_removed(folder, tmp_path):
    first = shutil.copytree(CHECKOUT / "tests/fixtures/format-1", tmp_path / "first")
    folder.command("add", first, "--name", "a")
    folder.sites.sign_off("a", "r000003")
    folder.command("remove", "a")
    folder.command("add", folder.path / "a")
    second = first.rename(tmp_path / "second")
    assert folder.command("add", second, "--name", "a").status == 0
    assert folder.sites.review("a", "r000003").signed_off
    told = ["link anew", "add again", "remove", "sign off", "add"]
    assert [each.action for each in folder.sites.actions("a")] == told

    third = second.rename(tmp_path / "third")
    with pytest.raises(ForbiddenError):
        Sites(folder.path, user=User("carl", "curator")).remove("a")
    assert (folder.command("remove", "a").status, folder.rows()) == (0, {})
    folder.command("add", third, "--name", "a")  # It could be any archive.
    assert not folder.sites.review("a", "r000003").signed_off


def test_a_site_whose_disk_is_away_keeps_its_name(folder, tmp_path):
    first, other = (shutil.copytree(CHECKOUT / "tests/fixtures/format-1", tmp_path / each / "archive") for each in "ab")
    folder.sites.take_in(first)
    first.rename(tmp_path / "away")
    with pytest.raises(UsageError, match="--name archive"):
        folder.sites.take_in(other)
    with pytest.raises(UsageError, match="is taken"):
        folder.sites.add("https://a.example/", name="archive")
    assert (folder.path / "archive").readlink() == first


def test_an_address_belongs_to_its_live_site_before_a_removed_one(folder):
    folder.publish("old", 1)
    folder.harvest_here()
    folder.sites.remove("old")
    folder.sites.add(home := folder.servers["old"].home, name="new")
    assert [each.name for each in folder.sites.add_list(home)] == ["new"]
    assert [each.name for each in folder.sites.sites()] == ["new"]


def test_only_a_new_setting_is_refused_for_lack_of_render(folder, tmp_path):
    folder.configure("[defaults]\nrender = true\n")
    folder.sites.take_in(shutil.copytree(CHECKOUT / "tests/fixtures/format-1", tmp_path / "a"), screenshots=True)
    folder.sites.edit("a", render=False)
    folder.sites.edit("a", screenshots=True, title="A")  # As a program sends back all that it was given.
    with pytest.raises(UsageError, match="no effect"):
        folder.sites.edit("a", render_urls=["/app/*"])


def test_crawl_on_a_site_keeps_to_defaults_and_families_and_counts_for_the_schedule(folder, site):
    paths = "/news/1.html", "/news/2.html", "/news/old/3.html", "/about"
    site.update({"/": links(*paths)} | {path: links(text=path) for path in paths})
    family = family_pattern(f"{site.origin}/news/1.html")
    folder.configure(f'[defaults]\nexclude = ["{family}"]\ndelay = 0\nlearn_noise = false\n')
    folder.command("add", site.home, "--name", "a", "--every", "1w")
    assert command("crawl", "-a", folder.path / "a").status == 0
    assert sorted(Driver(folder.path / "a", site).state()) == ["/", "/about", "/news/old/3.html"]
    assert (folder.command("harvest", "--due").out, folder.health()) == ("No site is due.\n", {"a": "good"})


@pytest.mark.parametrize("file", ["harvester.toml", "site.toml", "log/r000001.manifest.json", "log/*.changes.jsonl"])
def test_a_broken_file_never_passes_for_good(folder, file):
    folder.publish("a", 1)
    folder.harvest_here()
    shutil.copytree(folder.path / "a", folder.path / "b")
    assert folder.health() == {"a": "good", "b": "good"}
    [path] = (folder.path / "a").glob(file)
    before = path.read_bytes()
    path.write_bytes(b"[" + before[1:])
    if "changes" in file:  # Only a reader that makes its index again opens that.
        shutil.rmtree(folder.path / "a/cache")
    assert (folder.health(), folder.command("list").status) == ({"a": "bad", "b": "good"}, 4)
    path.write_bytes(before)
    shutil.rmtree(folder.path / "a/cache")
    assert folder.health() == {"a": "good", "b": "good"}


def test_exports_carry_title_owner_rights_and_tags(folder, tmp_path):
    folder.publish("a", title="Physique", owner="Müller, Anna", rights="CC BY 4.0", tags=["labs", "science"])
    (archive := Archive(folder.path / "a")).crawl()
    for name, form in (("x.wacz", None), ("x.warc.gz", None), ("bag", "bagit")):
        archive.export(tmp_path / name, format=form)
    told = {"title": "Physique", "creator": "Müller, Anna", "rights": "CC BY 4.0", "subject": "labs, science"}
    with zipfile.ZipFile(tmp_path / "x.wacz") as wacz:
        assert told.items() <= json.loads(wacz.read("datapackage.json")).items()
    info = next(warc_records(tmp_path / "x.warc.gz"))[1].decode().splitlines()
    assert {f"{name}: {value}" for name, value in told.items()} <= set(info)
    in_a_bag = {"Title: Physique", "Source-Organization: Müller, Anna", "Rights: CC BY 4.0", "Subject: labs, science"}
    assert in_a_bag <= set((tmp_path / "bag/bag-info.txt").read_text().splitlines())


@pytest.mark.parametrize("family", ["a.example/n/*.html", "/n/*.html", "https://a.example/n/*.html"])
def test_a_family_as_people_type_it(family):
    urls = "https://a.example/n/7.html", "https://a.example/n/old/7.html", "https://a.example/n/7.pdf"
    assert list(map(Excludes([f"family:{family}"]).match, urls)) == [True, False, False]


@pytest.mark.parametrize("own", ["", '[[noise]]\ncss = ".old"\n', "limits.stall = 9\n", "[limits]\nstall = 9\n"])
def test_an_edit_keeps_the_file_open_to_the_user(folder, own):
    folder.sites.add("https://a.example/", name="a")
    path = folder.path / "a/harvester.toml"
    path.write_text(path.read_text() + own)
    for css in (".first", ".second"):
        folder.sites.edit("a", noise=[{"css": css}], limits={"stall": 50 + len(css)}, depth=4)
    path.write_text(path.read_text() + ("" if own else "retries = 1\n"))
    found = saved_settings(Layout(path.parent))
    assert ([rule.css for rule in found.noise], found.limits.stall, found.depth) == ([".second"], 57, 4)
    assert found.retries == (2 if own else 1)

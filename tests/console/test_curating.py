"""A curator's work in Chromium, from sign-in to a reviewed harvest."""

import json
import re
import threading
import zipfile

import pytest
from playwright.sync_api import expect

from tests.console.desk import PASSWORD, Desk, page, sign_in
from tests.support.browser import new_tab
from tests.support.server import links

MARKUP = "<img src=x id=injected>\"'"
ESCAPED = "&lt;img src=x id=injected&gt;&quot;'"
LONG = "/docs/" + "long" * 40
WORDS = " ".join(f"word{number}" for number in range(80))
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


class Curator:
    def __init__(self, tab, desk, site):
        self.tab, self.desk, self.site, self.errors = tab, desk, site, []
        tab.set_viewport_size({"width": 360, "height": 740})
        tab.set_default_timeout(30_000)
        tab.on("console", lambda said: said.type == "error" and self.errors.append(said.text))
        tab.on("pageerror", lambda error: self.errors.append(str(error)))
        tab.on("dialog", lambda dialog: dialog.accept())

    def look(self):
        """What must hold on every screen."""
        self.tab.wait_for_load_state()
        state = "[document.documentElement.scrollWidth - innerWidth, document.querySelectorAll('#injected').length]"
        wider, injected = self.tab.evaluate(state)
        assert (wider <= 0, injected, self.errors) == (True, 0, []), self.tab.url

    def open(self, path):
        self.tab.goto(self.desk.client.origin + path)
        self.look()

    def press(self, name, role="button", within=None):
        control = (within or self.tab).get_by_role(role, name=re.compile(f"^{re.escape(name)}")).first
        control.wait_for(timeout=180_000)
        self.look()
        with self.tab.expect_navigation():
            control.click()
        self.look()

    def fill(self, **fields):
        for name, value in fields.items():
            self.tab.locator(f"main [name={name}]:not([type=hidden])").first.fill(value)

    def sees(self, text):
        expect(self.tab.locator("main")).to_contain_text(text, timeout=180_000)
        self.look()

    def tab_to(self, selector):
        for _ in range(60):
            self.tab.keyboard.press("Tab")
            if self.tab.locator(selector).first.evaluate("element => element == document.activeElement"):
                return
        pytest.fail(f"the keyboard does not reach {selector}")

    def enter(self):
        with self.tab.expect_navigation():
            self.tab.keyboard.press("Enter")
        self.look()


def publish(site, day):
    site["/"] = page("Home", links("/terms", "/docs/a", LONG, "/tags/a", "/tags/b", "/tags/a/more"))
    site["/terms"] = page(ESCAPED, f"<p>We {'never' if day == 1 else 'may'} sell your data. {WORDS}</p>")
    script = "<script>document.body.append(Object.assign(new Image, {src: '/la' + 'te.' + 'svg'}))</script>"
    site["/docs/a"] = page("Guide", f'<p>{WORDS}</p><p class="mood">Feeling {("calm", "merry")[day - 1]}</p>{script}')
    site.update({path: page(path, path) for path in (LONG, "/tags/a", "/tags/b", "/tags/a/more")})
    site["/late.svg"] = PICTURE


def add_by_keyboard(me):
    keyboard = me.tab.keyboard
    me.open("/login")
    keyboard.type("carl")
    me.tab_to("[name=password]")
    keyboard.type(PASSWORD)
    me.enter()
    me.tab_to("a[href='/add']")
    me.enter()
    expect(me.tab.locator("[name=url]")).to_be_focused()
    keyboard.type(me.site.home)
    for name, text in (("title", MARKUP), ("name", "shop")):
        me.tab_to(f"[name={name}]")
        keyboard.type(text)
    me.enter()
    me.sees("URL families")
    me.tab_to("[name=keep][value$='/tags/a'], [name=keep][value$='/tags/b']")
    keyboard.press("Space")
    me.site.asked()
    me.tab_to("button:text('Start harvesting')")
    me.enter()
    me.sees("Review this run")
    assert set(me.site.asked()) == {"/", "/terms", "/docs/a", LONG, "/tags/a/more"}


def edit_and_harvest(me):
    me.press("Settings", "link")
    me.fill(owner=MARKUP, cron="30 2 1 1 *", timezone="Europe/Berlin", watch_phrases="never sell")
    me.press("Save the settings")
    me.sees("Saved.")
    held = me.desk.sites.settings("shop")
    assert [held[key] for key in ("owner", "cron", "watch_phrases", "tags")] == [
        MARKUP,
        "30 2 1 1 *",
        ("never sell",),
        ("law",),
    ]
    publish(me.site, 2)
    me.press("Jobs", "link", me.tab.locator("main"))
    me.press("Harvest now")
    me.sees("Review this run")
    me.sees("never sell")
    assert not {"/tags/a", "/tags/b"} & set(me.site.asked())


def work_through_the_inbox(me):
    me.open("/inbox")
    terms, guide = (me.tab.locator(".line", has_text=each) for each in ("/terms", "/docs/a"))
    terms.get_by_role("textbox").fill(MARKUP)
    me.press("Important", within=terms)
    expect(terms.locator(".note")).to_have_text(MARKUP)
    me.press("Seen", within=guide)
    expect(terms).to_have_count(0)
    me.press("Mark as seen")
    me.sees("Nothing is waiting to be seen.")
    me.press("Important", "link")
    me.press("Diff", "link", guide)
    me.press("Ignore changes like this", "link")
    me.sees("Feeling calm Feeling merry")
    me.tab.get_by_label("Only on this page").check()
    me.press("Try it")
    me.sees("would have silenced 1 of their 1 recent change")
    me.press("Adopt this rule")
    assert me.desk.sites.settings("shop")["noise"] == [{"urls": (f"{me.site.origin}/docs/a",), "css": "p.mood"}]


def check_and_sign_off(me):
    me.open("/manage/shop/runs/r000002")
    me.press("Check and patch")
    me.press("See what it found", "link")
    assert me.site.asked() == ["/late.svg"]
    me.open("/manage/shop/runs/r000002")
    me.tab.get_by_label("Remark").fill(MARKUP)
    me.press("Sign off")
    signed = me.desk.sites.review("shop", "r000002").signed_off
    assert (signed.who, signed.note) == ("carl", MARKUP)


def save_and_stop(me):
    me.site["/notice"] = page("Notice", "Closed today")
    me.open("/manage/shop")
    me.fill(url="/notice")
    me.press("Save the page")
    me.press("View the page", "link")
    expect(me.tab.frame_locator("iframe").locator("main")).to_contain_text("Closed today")
    released, paths = threading.Event(), [f"/slow/{number}" for number in range(200)]
    me.site["/"] = page("Home", links(*paths))
    me.site.update({path: lambda hit: (released.wait(0.3), page(hit.path, hit.path))[1] for path in paths})
    me.open("/manage/shop")
    me.press("Harvest now")
    me.sees(re.compile(r"of 2\d\d known so far.* \d+ added"))
    me.press("Stop, and keep what it has")
    me.sees("what it had captured is kept")
    released.set()
    assert me.desk.sites.jobs("shop")[0].result["run"]["added"] > 0
    archive = me.desk.sites.archive("shop")
    assert 0 < sum("/slow/" in each.url for each in archive.ls()) < 200


def export_restrict_and_hold(me):
    me.open("/manage/shop")
    me.press("Make the export")
    with me.tab.expect_download(timeout=180_000) as download:
        me.tab.get_by_role("link", name="Download").click(timeout=180_000)
    with zipfile.ZipFile(download.value.path()) as wacz:
        assert json.loads(wacz.read("datapackage.json"))["title"] == MARKUP
        assert f"{me.site.origin}/notice" in wacz.read("pages/pages.jsonl").decode()
    me.press("Restrictions", "link")
    me.fill(url="/terms", reason=MARKUP)
    me.press("Restrict")
    me.sees("Hid 2 captures of 1 URL.")
    me.fill(hold_reason=MARKUP)
    me.press("Place the hold")
    assert [(each.kind, each.target) for each in me.desk.sites.orders("shop")] == [
        ("restriction", f"{me.site.origin}/terms"),
        ("hold", "*"),
    ]


def test_from_sign_in_to_a_reviewed_harvest(tmp_path, site):
    desk = Desk(tmp_path / "sites", passwords=("carl", "ada"))
    desk.sites.allow_private([f"127.0.0.1:{site.port}"])
    with desk.layout.config.open("a") as file:
        file.write("\n[defaults]\ndelay = 0\n" + "browser_sandbox = false\n")
    publish(site, 1)
    with desk.serving(), new_tab() as tab:
        me = Curator(tab, desk, site)
        add_by_keyboard(me)
        edit_and_harvest(me)
        work_through_the_inbox(me)
        me.open("/search?q=sell+your+data")
        me.sees(MARKUP)
        check_and_sign_off(me)
        save_and_stop(me)
        export_restrict_and_hold(me)
        me.press("Sign out")
        sign_in(tab, f"{desk.client.origin}/login", "ada")
        desk.sites.add_token(MARKUP, "ada")
        for path in ("/", "/jobs", "/account", "/users", "/log", "/manage/shop/log", "/sites/shop/", "/inbox?view=all"):
            me.open(path)

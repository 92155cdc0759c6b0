"""Passwords, sessions, a proxy's header, and the commands for accounts."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from harvester.sites.accounts import API, Accounts
from harvester.sites.layout import SitesLayout
from tests.console.desk import PASSWORD, Desk, cookie_in, proof_in
from tests.support.driver import command

PROXY = "127.0.0.2"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("accounts") / "sites", passwords=("vera", "carl"))
    with desk.serving("--user-header", "Remote-User", "--trusted-proxy", PROXY):
        yield desk


def ask_from(address, desk, path, *headers):
    with closing(HTTPConnection("127.0.0.1", desk.client.port, source_address=(address, 0))) as connection:
        connection.putrequest("GET", path)
        for header in headers:
            connection.putheader(*header)
        connection.endheaders()
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


def test_only_hashes_are_kept(desk):
    desk.sites.add_user("vic", password=PASSWORD)
    got = desk.sign_in("Vic")
    assert "HttpOnly" in got.headers["Set-Cookie"]
    assert "SameSite=lax" in got.headers["Set-Cookie"]
    assert desk.sql("accounts", "SELECT substr(password, 1, 10) FROM users WHERE name = 'vic'") == [("$argon2id$",)]
    assert desk.sign_in(PASSWORD).status == 401
    secrets = PASSWORD, cookie_in(got).partition("=")[2], desk.bearer("vera")["Authorization"][7:]
    kept = b"".join(path.read_bytes() for path in desk.layout.own.glob("*.sqlite") if "accounts" not in path.name)
    assert not any(each.encode() in kept + (desk.layout.own / "accounts.sqlite").read_bytes() for each in secrets)
    assert (desk.layout.own / "accounts.sqlite").stat().st_mode & 0o777 == 0o600


def test_attempts_are_limited_whatever_address_is_claimed(desk):
    tries = [desk.sign_in("carl", "wrong", {"X-Forwarded-For": f"127.0.1.{n}"}).status for n in range(6)]
    assert (tries, desk.sign_in("CARL").status, desk.sign_in("vera").status) == ([401] * 5 + [429], 429, 303)
    desk.sql("accounts", "UPDATE attempts SET time = '2000-01-01T00:00:00Z'")
    assert desk.sign_in("carl").status == 303


def test_an_account_without_a_password_cannot_sign_in(desk):
    assert desk.sign_in("ada", "").status == 401


def test_sign_in_needs_our_own_form_and_leads_only_here(desk):
    mine, theirs = desk.client.get("/login"), desk.client.get("/login")
    cookie, given = {"Cookie": cookie_in(mine)}, {"name": "vera", "password": PASSWORD}
    for headers, proof in (({}, ""), (cookie, ""), (cookie, proof_in(theirs)), ({}, proof_in(theirs))):
        assert desk.send("/login", headers, proof=proof, **given).status == 403
    assert desk.send("/login", cookie | {"Sec-Fetch-Site": "cross-site"}, proof=proof_in(mine), **given).status == 403
    got = desk.send("/login", cookie, proof=proof_in(mine), next="//elsewhere.invalid/", **given)
    assert (got.headers["Location"], desk.client.get("/", cookie).status) == ("/", 401)


@pytest.mark.parametrize("end", ["sign-out", "expiry", "password", "removal"])
def test_a_session_ends(desk, end):
    desk.sites.add_user(end)
    desk.set_password(end)
    desk.bearer(end)
    other = desk.new_session(end)
    assert desk.get(end, "/").status == 200
    if end == "sign-out":
        desk.post(end, "/logout")
    elif end == "expiry":
        own = "user = (SELECT id FROM users WHERE name = ?)"
        desk.sql("accounts", f"UPDATE tokens SET expires = made WHERE expires NOT NULL AND {own}", end)
    elif end == "password":
        new = {"new": "another password", "again": "another password"}
        assert [desk.post(end, "/account/password", old=old, **new).status for old in ("wrong", PASSWORD)] == [403, 303]
        assert desk.sign_in(end, "another password").status == 303
    else:
        desk.post("ada", "/users/remove", name=end)
        assert desk.post("ada", "/users", name=end, role="admin").status == 400
        desk.sites.add_user(end)
    assert desk.api(end, "GET", "/sites").status == (401 if end in ("password", "removal") else 200)
    assert (desk.get(end, "/").status, desk.client.get("/", other).status) == (401, 200 if end == "sign-out" else 401)


def test_the_header_counts_only_from_the_proxy(desk):
    ada = ("Remote-User", "ada")
    status, text = ask_from(PROXY, desk, "/account", ada)
    assert (status, "You are <bdi>ada</bdi>" in text) == (200, True)
    assert ask_from("127.0.0.1", desk, "/account", ada, ("X-Forwarded-For", PROXY))[0] == 401
    assert ask_from(PROXY, desk, "/account")[0] == ask_from(PROXY, desk, "/api/users", ada)[0] == 401
    assert ask_from(PROXY, desk, "/account", ("Remote-User", "stranger"))[0] == 403
    assert ask_from(PROXY, desk, "/account", ada, ("Remote-User", "vera"))[0] == 403


def test_an_admin_keeps_their_own_rights(desk):
    for method, body in (("DELETE", None), ("PUT", {"role": "viewer"}), ("PUT", {"tags": ["law"]})):
        assert desk.refusal("ada", method, "/users/ADA", body)[0] == 400


def test_the_commands(tmp_path):
    def users(*arguments):
        return command("users", *arguments, "-a", tmp_path / "sites")

    file, accounts = tmp_path / "password", Accounts(SitesLayout(tmp_path / "sites"))
    for text in ("short", "the first line\nand another"):
        file.write_text(text)
        assert "a password is one line of 10 to" in users("add", "ada", "--password-file", file).err
    for slip in (["../ada"], ["ada", "--role", "king"], ["ada", "--tag", ""]):
        assert users("add", *slip, "--no-password").status == 2
    assert not (tmp_path / "sites").exists()
    file.write_text(f"\ufeff{PASSWORD} \r\n")
    assert users("add", "ada", "--role", "admin", "--password-file", file).out == "Added ada: admin.\n"
    assert users("add", "ADA", "--tag", "Law").out == "Changed ada: admin, limited to law.\n"
    assert accounts.with_password("ada", f"{PASSWORD} ", "").tags == ("law",)
    assert users("add", "ada", "--all-sites").out == "Changed ada: admin.\n"
    made = json.loads(users("add", "bob", "--json").out)["password"]
    assert accounts.with_password("bob", made, "").role == "viewer"
    assert users("list").out.split()[4:] == ["ada", "admin", "all", "yes", "bob", "viewer", "all", "yes"]
    token = users("token", "bob", "--label", "Nightly").out.strip()
    [listed] = users("token", "bob", "--list", "--json").rows
    assert (accounts.holder_of(token, API).name, listed["label"]) == ("bob", "Nightly")
    assert users("token", "ada", "--revoke", listed["id"]).status == 2
    assert (users("token", "bob", "--revoke", listed["id"]).status, accounts.holder_of(token, API)) == (0, None)
    assert (users("remove", "bob").out, users("remove", "bob").status) == ("Removed bob.\n", 2)

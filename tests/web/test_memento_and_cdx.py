import json
import re
import subprocess
from email.utils import format_datetime

import pytest

from tests.support.driver import CHECKOUT
from tests.support.serving import serving

EARLY, LATE = "Mon, 01 Jan 2001 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"


def cdx(story, query):
    got = story.get(f"/cdx?output=json&{query}")
    assert got.status == 200, got.text
    return [json.loads(line) for line in got.text.splitlines()]


@pytest.mark.parametrize(("asked", "text"), [(EARLY, "never sell"), (LATE, "<b>all</b>"), (None, "<b>all</b>")])
def test_the_timegate_redirects(story, asked, text):
    gate = story.get(f"/timegate/{story.origin}/terms", {"Accept-Datetime": asked} if asked else {})
    assert (gate.status, gate.headers["Vary"], gate.headers["Memento-Datetime"]) == (302, "accept-datetime", None)
    memento = story.get(gate.headers["Location"])
    assert text in memento.text
    assert "accept-datetime" not in memento.headers["Vary"].lower()
    assert all(f'<{story.origin}/terms>; rel="original"' in each.headers["Link"] for each in (gate, memento))
    assert memento.headers["Memento-Datetime"] in gate.headers["Link"]


def test_the_timegate_knows_deletions_and_bad_dates(story):
    gone = story.get(story.get(f"/timegate/{story.origin}/offer").headers["Location"])
    assert (gone.status, "Memento-Datetime" in gone.headers) == (404, True)
    assert story.get(f"/timegate/{story.origin}/never").status == 404
    for bad in ("soon", "2026-03-03", "Tue, 33 Mar 2026 12:00:00 GMT"):
        assert story.get(f"/timegate/{story.origin}/terms", {"Accept-Datetime": bad}).status == 400


@pytest.mark.parametrize("pattern", ["2.2", "2.3"])
def test_the_newest_memento_in_one_round_trip(story, pattern):
    with serving("-a", story.driver.path, "--memento", pattern) as server:
        got = server.get(f"/timegate/{story.origin}/terms")
        assert (got.status, "<b>all</b>" in got.text, "accept-datetime" in got.headers["Vary"]) == (200, True, True)
        assert got.headers["Memento-Datetime"] == format_datetime(story.driver.captures()["/terms"].captured, True)
        assert ("Content-Location" in got.headers) == (pattern == "2.2")
        assert pattern == "2.3" or server.get(got.headers["Content-Location"]).body == got.body


def test_pattern_4_from_the_settings_has_no_timegate(driver, site):
    site["/"] = "home"
    driver.crawl()
    with (driver.path / "harvester.toml").open("a") as file:
        file.write("memento = 4\n")
    with serving("-a", driver.path) as server:
        assert server.get(f"/timegate/{site.home}").status == 404
        memento, timemap = server.get(f"/web/latest/{site.home}"), server.get(f"/timemap/link/{site.home}")
    assert "Memento-Datetime" in memento.headers
    assert "timegate" not in memento.headers["Link"] + timemap.text


def test_timemaps_lead_to_each_version_with_its_own_assets(story):
    links = story.get(f"/timemap/link/{story.origin}/terms")
    assert links.headers["Content-Type"] == "application/link-format"
    relations = ["original", "timegate", "self", "first memento", "memento", "last memento"]
    assert re.findall(r'rel="(.*?)"', links.text) == relations
    listed = json.loads(story.get(f"/timemap/json/{story.origin}/terms").body)["mementos"]["list"]
    assert [each["uri"] for each in listed] == [
        f"{story.server.origin}/web/{stamp}/{story.origin}/terms" for stamp in story.stamps
    ]
    assert b"never sell" in story.get(listed[0]["raw_uri"]).body


def test_cdx_queries(story):
    terms, host = f"url={story.origin}/terms", story.origin.removeprefix("http://")
    lines = cdx(story, terms)
    assert [line["status"] for line in lines] == ["200"] * 3
    assert story.driver.archive.cat(f"{lines[0]['filename']}:{lines[0]['offset']}").count(b"never sell") == 1
    assert cdx(story, f"url={host}/TERMS/&sort=reverse") == lines[::-1]
    assert cdx(story, f"{terms}&limit=1&closest=2100") == lines[-1:]
    assert cdx(story, f"{terms}&from={lines[0]['timestamp']}&to={lines[-1]['timestamp']}") == lines
    assert cdx(story, f"{terms}&to=2001") == cdx(story, f"{terms}&from=210001") == []
    assert cdx(story, f"url={host}/library/*&fl=url") == [{"url": f"{story.origin}/library/essay"}]
    everything = cdx(story, f"url={host}&matchType=host")
    assert everything == sorted(everything, key=lambda line: (line["urlkey"], line["timestamp"]))
    assert everything == cdx(story, f"url={host}/*") == cdx(story, "url=*.127.0.0.1")
    for test, wanted in {"=status:404": 2, "!status:20&filter=!~url:.*essay": 2, "~mime:css": 0, "mime:css": 3}.items():
        assert len(cdx(story, f"url={host}/*&filter={test}")) == wanted, test
    assert re.fullmatch(r'\S+\)/terms \d{14} \{"url": .*\}\n', story.get(f"/cdx?{terms}&limit=1").text)
    assert story.get(f"/cdx?{terms}&output=link").text.count('rel="memento"') == 3
    assert story.get(f"/cdx?{terms}&output=text&fields=status,mime").text == "200 text/html\n" * 3


@pytest.mark.parametrize(
    "query", ["url=", "matchType=x", "output=x", "limit=-1", "fl=x", "filter=x:1", "filter=~url:(", "from=x", "page=1"]
)
def test_a_bad_cdx_query_is_refused(story, query):
    assert story.get(f"/cdx?url={story.origin}/&{query}").status == 400


def test_outside_clients(story):
    if not (python := CHECKOUT / ".tools/bin/python").exists():
        pytest.skip("needs the outside tools: make tools")
    script = """if True:
        import datetime, sys, cdx_toolkit, cdx_toolkit.myrequests, memento_client
        server, url = sys.argv[1:]
        cdx_toolkit.myrequests.retry_info["default"]["minimum_interval"] = 0
        found = list(cdx_toolkit.CDXFetcher(source=server + "/cdx", wb=server + "/web").iter(url, from_ts="2001"))
        print(len(found), b"<b>all</b>" in found[-1].content)
        client = memento_client.MementoClient(timegate_uri=server + "/timegate/", check_native_timegate=False)
        response = client.session.head(server + "/web/latest/" + url)
        info = client.get_memento_info(url, datetime.datetime(2001, 1, 1), req_uri_response=response)
        print(info["mementos"]["closest"]["uri"][0])
    """
    url = f"{story.origin}/terms"
    done = subprocess.run([python, "-c", script, story.server.origin, url], capture_output=True, text=True)
    assert done.stdout.split() == ["3", "True", f"{story.server.origin}/web/{story.stamps[0]}/{url}"], done.stderr

import pytest

from harvester.files import users_path
from tests.support.driver import command


def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert users_path("~/x") == tmp_path / "x"


@pytest.mark.parametrize(
    "line",
    [
        "crawl {url} --ca-file ~nobodyhere/x",
        "crawl {url} --database sqlite:///~nobodyhere/x",
        "sites add {url} --ca-file ~nobodyhere/x",
        "sites add ~nobodyhere/x",
        "sites list -a ~nobodyhere/x",
        "runs -a ~nobodyhere/x",
    ],
)
def test_an_unknown_home_is_a_plain_error(line, site, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    done = command(*line.format(url=site.home).split())
    assert done.status == 2
    assert "no home folder is known for ~nobodyhere" in done.err

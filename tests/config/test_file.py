import re

import pytest

from harvester.config.file import read_settings, write_settings
from harvester.config.settings import Settings, overridden
from harvester.errors import UsageError

TEXT = '# Café\nseeds = ["https://a.test/"]\nkeep-noise = true\n\n[limits]\nbody_size = "2MB"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, encoding, newline):
    (path := tmp_path / "harvester.toml").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    settings = read_settings(path)
    assert (settings.seeds, settings.keep_noise, settings.limits.body_size) == (("https://a.test/",), True, 2_000_000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\n\nexlude = ["/a"]', 'line 3: unknown key "exlude" (did you mean "exclude"?)'),
        ("limits.redirect = 3", 'line 1: unknown key "redirect" (did you mean "redirects"?)'),
        ("[limits]\ndepth = 3", 'line 2: unknown key "depth" (it belongs above the first [table])'),
        ('lastmod = "maybe"', "line 1: lastmod must be audit, trust or ignore"),
        ("concurrency = true", "concurrency must be a whole number"),
        ("delay = nan", "delay must be a duration"),
        ('exclude = ["re:("]', "exclude must be a list of URL patterns"),
        ("seeds = [", "is not valid TOML"),
    ],
)
def test_errors_name_the_line_and_the_cause(tmp_path, text, message):
    (path := tmp_path / "harvester.toml").write_text(text)
    with pytest.raises(UsageError, match=re.escape(message)):
        read_settings(path)


def test_the_written_file_keeps_what_was_given_but_no_secret_or_one_off(tmp_path):
    kept = {"seeds": ["https://a.test/"], "exclude": ['/a"b\\*'], "delay": "0.5", "limits": {"redirects": 3}}
    given = kept | {"full": True, "redis": "redis://:hunter2@localhost"}
    write_settings(path := tmp_path / "harvester.toml", overridden(Settings(), given), given)
    assert read_settings(path) == overridden(Settings(), kept)
    assert "hunter2" not in path.read_text()


def test_every_commented_example_is_valid(tmp_path):
    write_settings(path := tmp_path / "harvester.toml", Settings(), {})
    path.write_text(re.sub(r"^# (?=[\w.]+ = )", "", path.read_text(), flags=re.MULTILINE))
    assert read_settings(path).limits == Settings().limits

def test_an_old_sqlite_is_named_and_nothing_is_left(driver, site, monkeypatch):
    site["/"] = "Hello"
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr("sqlite3.sqlite_version", "3.31.1")
    result = driver.command("crawl", site.home)
    assert (result.status, "needs SQLite 3.32 or later" in result.err, "has 3.31.1" in result.err) == (1, True, True)
    assert (site.hits, driver.path.exists()) == ([], False)

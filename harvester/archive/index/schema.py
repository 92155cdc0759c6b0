"""The index's tables. Times are microseconds since 1970."""

from zlib import crc32

TABLES = """
CREATE TABLE runs (number INTEGER PRIMARY KEY, digest TEXT NOT NULL, started INTEGER, finished INTEGER, summary TEXT);

-- A row for each state of a URL, standing from `time` up to `until`.
-- It was confirmed `looks` times, last at `confirmed`. A row that `repeats` the state before it is no change.
-- Rows with a negative `n` are not in the log: see entries.py. `stated` is `since` as the log has it.
-- `pruned` is the run that removed its record.
CREATE TABLE entries (
    n INTEGER PRIMARY KEY, url TEXT NOT NULL, time INTEGER NOT NULL, kind TEXT NOT NULL, status INTEGER NOT NULL,
    record TEXT NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL, xxh3 TEXT NOT NULL, payload TEXT NOT NULL,
    since INTEGER, mime TEXT, location TEXT, coding TEXT, original INTEGER, extent TEXT, plumbing INTEGER NOT NULL,
    run INTEGER NOT NULL, until INTEGER, confirmed INTEGER NOT NULL, file TEXT, offset INTEGER, length INTEGER,
    looks INTEGER NOT NULL DEFAULT 0, moved_from INTEGER, moved_to INTEGER, reading TEXT,
    source TEXT, source_digest TEXT, seen_until INTEGER, repeats INTEGER NOT NULL, erased INTEGER, stated INTEGER,
    pruned INTEGER
);
CREATE INDEX entries_by_url ON entries (url, time);
CREATE INDEX entries_standing ON entries (url) WHERE until IS NULL;
CREATE INDEX entries_by_time ON entries (time);
CREATE INDEX entries_by_run ON entries (run);
CREATE INDEX entries_by_source ON entries (source) WHERE source NOT NULL;
CREATE INDEX entries_by_source_digest ON entries (source_digest) WHERE source_digest NOT NULL;
CREATE INDEX entries_pruned ON entries (until) WHERE pruned NOT NULL;
CREATE INDEX entries_by_place ON entries (file, offset);
CREATE INDEX entries_by_sha256 ON entries (substr(sha256, 1, 12));
CREATE INDEX entries_by_payload ON entries (substr(payload, 6, 10));

-- What imports said besides captures, and what follows from it: see timelines.py.
CREATE TABLE sightings (key TEXT, seen INTEGER, time INTEGER, what TEXT, PRIMARY KEY (key, seen, time, what))
    WITHOUT ROWID;
CREATE TABLE holes (
    key TEXT, time INTEGER, url TEXT, until INTEGER, confirmed INTEGER NOT NULL, cause TEXT NOT NULL,
    PRIMARY KEY (key, time)
) WITHOUT ROWID;
CREATE INDEX holes_by_time ON holes (time);
CREATE TABLE former_echoes (n INTEGER PRIMARY KEY, url TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX former_echoes_by_url ON former_echoes (url);

-- A row for each check would outweigh the log many times over: see checks.py.
CREATE TABLE checks (block INTEGER, run INTEGER, data BLOB NOT NULL, PRIMARY KEY (block, run));

-- Consecutive runs in which a URL gave no capture, for one reason.
CREATE TABLE gaps (
    url TEXT, first INTEGER, last INTEGER NOT NULL, run INTEGER NOT NULL, how TEXT NOT NULL, reason TEXT,
    PRIMARY KEY (url, first)
) WITHOUT ROWID;

CREATE TABLE renderings (n INTEGER PRIMARY KEY, url TEXT, time INTEGER, run INTEGER, record TEXT, data TEXT NOT NULL);
CREATE INDEX renderings_by_url ON renderings (url, time);
-- `url` and `time` are those of the rendering that has the answer, or had it until an erasure.
CREATE TABLE answers (key TEXT, time INTEGER, url TEXT, PRIMARY KEY (key, time, url)) WITHOUT ROWID;
CREATE TABLE derived (record TEXT PRIMARY KEY, file TEXT, offset INTEGER, length INTEGER) WITHOUT ROWID;
CREATE INDEX derived_by_file ON derived (file);
CREATE TABLE pruned_renderings (url TEXT, time INTEGER, until INTEGER, run INTEGER, PRIMARY KEY (url, time))
    WITHOUT ROWID;

-- `rest` is JSON, and the same for most URLs.
CREATE TABLE notes (url TEXT PRIMARY KEY, lastmod TEXT, etag TEXT, last_modified TEXT, rest TEXT) WITHOUT ROWID;
CREATE TABLE site (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Runs whose changes are lost in part. They had the entries above `above`, up to `last`, and none before `start`.
CREATE TABLE doubts (run INTEGER PRIMARY KEY, above INTEGER NOT NULL, last INTEGER NOT NULL, start INTEGER NOT NULL);
-- Runs whose checks are lost.
CREATE TABLE unchecked (run INTEGER PRIMARY KEY);
CREATE TABLE damage (run INTEGER NOT NULL, file TEXT NOT NULL, message TEXT NOT NULL)
"""

# A query that uses an index on substr() must compare the whole value as `+column`. Otherwise SQLite puts the value in
# the column's place, no longer sees the indexed expression, and reads every entry.

# Any edit above, even of a comment, has every index remade.
VERSION = crc32(TABLES.encode()) >> 1

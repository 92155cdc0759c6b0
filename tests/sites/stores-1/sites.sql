BEGIN TRANSACTION;
CREATE TABLE actions (
        id INTEGER PRIMARY KEY, time TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, site TEXT,
        detail TEXT NOT NULL);
INSERT INTO "actions" VALUES(1,'2026-12-31T14:48:31.655203Z','root (shell)','add','a','seeds = ["https://a.example/"]');
INSERT INTO "actions" VALUES(2,'2026-12-31T14:48:32.167905Z','root (shell)','add an account',NULL,'ada, curator, limited to law, new password');
INSERT INTO "actions" VALUES(3,'2026-12-31T14:48:32.210847Z','the schedule','harvest','a','');
CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, site TEXT NOT NULL, kind TEXT NOT NULL, arguments TEXT NOT NULL,
        who TEXT NOT NULL, owner TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'queued', asked TEXT NOT NULL,
        host TEXT NOT NULL, is_writer INTEGER NOT NULL, is_scheduled INTEGER NOT NULL,
        started TEXT, finished TEXT, tries INTEGER NOT NULL DEFAULT 0, is_stopping INTEGER NOT NULL DEFAULT 0,
        is_cut INTEGER NOT NULL DEFAULT 0, is_told INTEGER NOT NULL DEFAULT 0, status INTEGER, error TEXT,
        result TEXT NOT NULL DEFAULT '{}');
INSERT INTO "jobs" VALUES(1,'a','harvest','{}','the schedule','command-0','done','2026-12-31T14:48:32.199005Z','a.example',1,1,'2026-12-31T14:48:32.214607Z','2026-12-31T14:48:32.219891Z',1,0,0,0,1,'it was down','{}');
CREATE TABLE marks (
        site TEXT, run TEXT, line TEXT, mark TEXT NOT NULL, note TEXT NOT NULL, who TEXT NOT NULL, time TEXT NOT NULL,
        PRIMARY KEY (site, run, line));
CREATE TABLE reviews (
        site TEXT, run TEXT, is_seen INTEGER NOT NULL DEFAULT 0, who TEXT, time TEXT, note TEXT,
        PRIMARY KEY (site, run));
CREATE TABLE times (name TEXT PRIMARY KEY, time TEXT NOT NULL);
CREATE TABLE told (site TEXT PRIMARY KEY, run INTEGER NOT NULL);
INSERT INTO "told" VALUES('a',0);
CREATE INDEX jobs_by_site ON jobs (site, kind);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX actions_by_site ON actions (site);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',1);
COMMIT;
PRAGMA user_version = 2;

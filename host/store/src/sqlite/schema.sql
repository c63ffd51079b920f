-- Format 1 on SQLite. Times are Unix milliseconds.
-- `events` and `blobs` are the record of a run. What is derived from it is written in the same
-- transaction. The indexes on `runs` are partial, so that a call that succeeds at once adds to none.

CREATE TABLE runs (
    key       INTEGER PRIMARY KEY,
    id        TEXT NOT NULL UNIQUE,
    kind      TEXT NOT NULL,
    session   TEXT,
    parent    TEXT,             -- for a part of a workflow or a plan, the run at its top
    starter   TEXT,             -- for the top of a run of the service, the token that started it
    version   TEXT,             -- its release
    call      TEXT,             -- for a run without a model, the hash of its tool and arguments
    started   INTEGER NOT NULL,
    updated   INTEGER NOT NULL,
    status    TEXT NOT NULL,
    owner     TEXT,             -- for the top of a tree, the only lease under which the tree may be driven
    lease     INTEGER,          -- set while that lease lasts; on PostgreSQL, to when it runs out
    events    INTEGER NOT NULL,
    steps     INTEGER NOT NULL,
    tokens    INTEGER NOT NULL,
    cost      REAL,
    tallied   TEXT,             -- what it has added to `tallies`
    goal      TEXT NOT NULL,    -- the task; for a call, its first words
    answer    TEXT,             -- only version 0.1.0 wrote this
    memory    TEXT,             -- 'rewound' for a turn that was taken out of its session
    private   TEXT,             -- this and the next are its marks
    untrusted TEXT
) STRICT;
CREATE INDEX runs_of_session ON runs (session, key) WHERE session IS NOT NULL;
CREATE INDEX runs_of_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX runs_of_starter ON runs (starter, key) WHERE starter IS NOT NULL;
CREATE INDEX runs_of_starter_by_status ON runs (starter, status, key) WHERE starter IS NOT NULL;
CREATE INDEX runs_unfinished ON runs (status, key) WHERE status <> 'finished' AND parent IS NULL;
CREATE INDEX runs_held ON runs (owner) WHERE lease IS NOT NULL;
CREATE INDEX runs_of_kind ON runs (kind, key) WHERE status = 'finished' AND steps > 0;
CREATE INDEX calls_that_wait ON runs (call, key) WHERE status = 'waiting';

CREATE TABLE events (
    place  INTEGER PRIMARY KEY, -- the run's key times 2^32, plus how many events came before
    record TEXT NOT NULL
) STRICT;

CREATE TABLE blobs (
    run   INTEGER NOT NULL,
    name  TEXT NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (run, name)
) STRICT;

-- The asks that have no answer. They are also the webhook's outbox.
CREATE TABLE asks (
    key      INTEGER PRIMARY KEY AUTOINCREMENT,
    id       TEXT NOT NULL UNIQUE,
    run      TEXT NOT NULL,
    root     TEXT NOT NULL,
    asked    INTEGER NOT NULL,
    expires  INTEGER NOT NULL,
    announce INTEGER,           -- when to try next
    attempts INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX asks_of_tree ON asks (root);
CREATE INDEX asks_by_expiry ON asks (expires);
CREATE INDEX asks_to_announce ON asks (announce) WHERE announce IS NOT NULL;

-- Answers given "for this run" or, where `run` is null, "always".
CREATE TABLE remembered (
    approval TEXT NOT NULL,
    run      TEXT,
    entry    TEXT NOT NULL,
    who      TEXT NOT NULL,
    at       INTEGER NOT NULL
) STRICT;
CREATE INDEX remembered_for_run ON remembered (run);

-- Side effects that left and have no known result, by the hash of their call and of their request.
CREATE TABLE doubts (
    run     INTEGER NOT NULL,
    call    INTEGER NOT NULL,
    subject TEXT NOT NULL,
    ended   INTEGER NOT NULL,
    PRIMARY KEY (run, call, subject)
) STRICT, WITHOUT ROWID;
CREATE INDEX doubts_by_subject ON doubts (subject);

-- The events in which something was refused.
CREATE TABLE refusals (
    place  INTEGER PRIMARY KEY,
    source TEXT NOT NULL,       -- the plugin or, for a call that never began, a slash and the tool
    tool   TEXT NOT NULL,
    at     INTEGER NOT NULL
) STRICT;
CREATE INDEX refusals_by_source ON refusals (source, at);

-- Running totals for each release.
CREATE TABLE tallies (
    version TEXT PRIMARY KEY,
    latest  INTEGER NOT NULL,
    tally   TEXT NOT NULL
) STRICT;

-- The runs of the service that have not ended.
CREATE TABLE jobs (
    run         TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    due         INTEGER,        -- from when it is worth taking up, once nobody has it
    cancelled   INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX jobs_by_turn ON jobs (fingerprint, due);
CREATE INDEX jobs_cancelled ON jobs (run) WHERE cancelled = 1;

-- The processes that take up jobs.
CREATE TABLE workers (
    owner       TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    lease       INTEGER
) STRICT;

-- Requests that came with an idempotency key.
CREATE TABLE submissions (
    key  TEXT PRIMARY KEY,      -- a hash of the token's name and its key
    body TEXT NOT NULL,
    run  TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE tokens (
    name    TEXT PRIMARY KEY,
    hash    TEXT NOT NULL UNIQUE,
    role    TEXT NOT NULL,
    created INTEGER NOT NULL,
    revoked INTEGER
) STRICT;

-- The marks of every run that has written to a plugin's /.state.
CREATE TABLE state_marks (
    plugin    TEXT PRIMARY KEY,
    private   TEXT,
    untrusted TEXT
) STRICT;

CREATE TABLE results (
    key     TEXT PRIMARY KEY,
    expires INTEGER NOT NULL,
    entry   TEXT NOT NULL
) STRICT;
CREATE INDEX results_by_expiry ON results (expires);

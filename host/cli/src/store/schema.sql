-- Format 1. `events` and `blobs` are the record. `runs`, `remembered` and `doubts` are indexes
-- over it, written in the same transaction.

CREATE TABLE runs (
    key       INTEGER PRIMARY KEY,
    id        TEXT NOT NULL UNIQUE,
    kind      TEXT NOT NULL,
    session   TEXT,
    parent    TEXT,             -- for a part of a workflow or a plan, the run at its top
    goal      TEXT NOT NULL,    -- the task; for a call, its first words
    call      TEXT,             -- for a run without a model, the hash of its tool and arguments
    started   INTEGER NOT NULL, -- Unix milliseconds
    updated   INTEGER NOT NULL,
    status    TEXT NOT NULL,
    owner     TEXT,             -- the process that has it, while it runs
    events    INTEGER NOT NULL,
    steps     INTEGER NOT NULL,
    tokens    INTEGER NOT NULL,
    cost      REAL,
    open_asks INTEGER NOT NULL,
    answer    TEXT,             -- this and the rest are kept for the turns of a session
    memory    TEXT,
    private   TEXT,
    untrusted TEXT
) STRICT;
CREATE INDEX runs_of_session ON runs (session) WHERE session IS NOT NULL;
CREATE INDEX runs_that_ask ON runs (key) WHERE open_asks > 0;
CREATE INDEX calls_that_wait ON runs (call) WHERE status = 'waiting';
CREATE INDEX runs_of_kind ON runs (kind) WHERE status = 'finished' AND steps > 0;

CREATE TABLE events (
    run    INTEGER NOT NULL,
    seq    INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, seq)
) STRICT, WITHOUT ROWID;

CREATE TABLE blobs (
    run   INTEGER NOT NULL,
    name  TEXT NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (run, name)
) STRICT;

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

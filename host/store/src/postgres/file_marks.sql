-- Format 3. The files that an untrusted run has written, in a diff that nobody approved.
CREATE TABLE file_marks (
    path   TEXT COLLATE "C" NOT NULL,
    run    TEXT COLLATE "C" NOT NULL, -- the root of its tree; the row outlasts the run
    folder TEXT COLLATE "C",          -- the folder above it, if the run also chose its name
    cause  TEXT NOT NULL,
    PRIMARY KEY (path, run)
);
CREATE INDEX file_marks_by_folder ON file_marks (folder);

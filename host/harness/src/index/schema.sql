CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    -- What `stat` said when the file was read. NULL has it read again.
    stamp TEXT,
    version TEXT NOT NULL,
    modified INTEGER NOT NULL,
    -- Why the file has no chunks, if it could not be read as text.
    problem TEXT
) STRICT;

-- No id is used twice, so a vector that arrives late cannot meet another text.
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    heading TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX chunks_by_file ON chunks (file);

-- The terms of each chunk, with spaces between. SQLite stems them and drops their accents.
CREATE VIRTUAL TABLE terms USING fts5 (
    title,
    body,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
);
INSERT INTO terms (terms, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER forget_terms AFTER DELETE ON chunks BEGIN
    DELETE FROM terms WHERE rowid = old.id;
END;

CREATE TABLE vectors (
    chunk INTEGER PRIMARY KEY REFERENCES chunks ON DELETE CASCADE,
    model TEXT NOT NULL,
    -- Little-endian 32-bit floats, scaled to length 1.
    vector BLOB NOT NULL
) STRICT;
CREATE INDEX vectors_by_model ON vectors (model);

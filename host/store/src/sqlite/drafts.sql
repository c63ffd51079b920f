-- Format 2. A row is there only while a stream on one worker follows a run on another.
CREATE TABLE drafts (
    run     TEXT PRIMARY KEY,
    request INTEGER NOT NULL, -- the number of the event that asked the model
    text    TEXT NOT NULL
) STRICT;

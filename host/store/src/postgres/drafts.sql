-- Format 2. A row is there only while a stream on one worker follows a run on another.
CREATE TABLE drafts (
    run     TEXT COLLATE "C" PRIMARY KEY,
    request BIGINT NOT NULL, -- the number of the event that asked the model
    text    TEXT NOT NULL
);

-- +goose Up
-- Times are Unix milliseconds.

-- What was seen. Everything under "Summaries" can be rebuilt from it.

-- A namespace of a cluster. Nodes are in the one with no name.
CREATE TABLE scopes (
    id        INTEGER PRIMARY KEY,
    cluster   TEXT NOT NULL,
    namespace TEXT NOT NULL,
    UNIQUE (cluster, namespace)
) STRICT;

-- Whatever has observations, or is named by something that has.
CREATE TABLE subjects (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    key      INTEGER NOT NULL UNIQUE,    -- a hash of its identity
    scope    INTEGER NOT NULL,
    kind     TEXT    NOT NULL,
    name     TEXT    NOT NULL,
    uid      TEXT    NOT NULL,           -- of pods only
    owner    INTEGER,                    -- its controller
    node     INTEGER,
    gone     INTEGER NOT NULL DEFAULT 0, -- when a pod was removed
    review   INTEGER NOT NULL,           -- pruning has nothing to remove from before this
    imported INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX subjects_by_name ON subjects (scope, kind, name);
CREATE INDEX subjects_by_owner ON subjects (owner) WHERE owner IS NOT NULL;
CREATE INDEX subjects_by_node ON subjects (node) WHERE node IS NOT NULL;
CREATE INDEX subjects_by_review ON subjects (review);

-- A subject's observations lie side by side, so its history is one short read.
CREATE TABLE observations (
    subject  INTEGER NOT NULL,
    kind     INTEGER NOT NULL,
    series   INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    at       INTEGER NOT NULL, -- its arrival, or the end of a stretch
    body     BLOB    NOT NULL,
    PRIMARY KEY (subject, kind, series, sequence)
) STRICT, WITHOUT ROWID;

-- The pods that a Service has listed.
CREATE TABLE members (
    service INTEGER NOT NULL,
    pod     INTEGER NOT NULL,
    PRIMARY KEY (service, pod)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_by_pod ON members (pod);

-- Where each watch resumes.
CREATE TABLE cursors (
    cluster      TEXT    NOT NULL,
    resource     TEXT    NOT NULL,
    namespace    TEXT    NOT NULL,
    version      TEXT    NOT NULL,
    fingerprint  TEXT    NOT NULL,
    covered_from INTEGER NOT NULL,
    contact      INTEGER NOT NULL,
    PRIMARY KEY (cluster, resource, namespace)
) STRICT, WITHOUT ROWID;

-- Summaries.

-- The subjects whose summaries are out of date, or will be.
CREATE TABLE dirty (
    subject INTEGER PRIMARY KEY,
    due     INTEGER NOT NULL,
    rest    INTEGER NOT NULL DEFAULT 0, -- a write makes it due no sooner than this
    writes  INTEGER NOT NULL DEFAULT 0  -- tells whether it changed while being summarised
) STRICT;

-- +goose Up
-- Times are Unix milliseconds.

-- What was seen. Everything under "Summaries" can be rebuilt from it.

-- A namespace of a cluster. Nodes are in the one with no name.
CREATE TABLE scopes (
    id        INTEGER PRIMARY KEY,
    cluster   TEXT NOT NULL,
    namespace TEXT NOT NULL,
    UNIQUE (namespace, cluster)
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
    created  INTEGER NOT NULL DEFAULT 0, -- zero until its spec is seen
    gone     INTEGER NOT NULL DEFAULT 0, -- when a pod was removed
    review   INTEGER NOT NULL,           -- pruning has nothing to remove from before this
    imported INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX subjects_by_name ON subjects (scope, kind, name);
CREATE INDEX subjects_by_owner ON subjects (owner, kind, created) WHERE owner IS NOT NULL;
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

-- The time that imports tell of. An imported cluster's clock stops at its end.
CREATE TABLE imports (
    cluster TEXT PRIMARY KEY,
    first   INTEGER NOT NULL,
    last    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Summaries. Those that the overview filters repeat scope, workload, node and
-- labels, so that it needs no join. A pod with no owner is its own workload.

-- The subjects whose summaries are out of date, or will be.
CREATE TABLE dirty (
    subject INTEGER PRIMARY KEY,
    due     INTEGER NOT NULL,
    rest    INTEGER NOT NULL DEFAULT 0, -- a write makes it due no sooner than this
    writes  INTEGER NOT NULL DEFAULT 1  -- since its last summary
) STRICT;

-- The version of the rules that made the summaries, and how far down the
-- subjects a rebuild for it has come. It has one row.
CREATE TABLE rules (
    version       TEXT    NOT NULL,
    rebuild_below INTEGER NOT NULL
) STRICT;
INSERT INTO rules VALUES ('', 0);

-- The members of each set of labels, which is known by its hash.
CREATE TABLE labels (
    key    TEXT    NOT NULL,
    value  TEXT    NOT NULL,
    labels INTEGER NOT NULL,
    PRIMARY KEY (key, value, labels)
) STRICT, WITHOUT ROWID;

CREATE TABLE pods (
    subject  INTEGER PRIMARY KEY,
    scope    INTEGER NOT NULL,
    workload INTEGER NOT NULL,
    owner    INTEGER NOT NULL,
    node     INTEGER NOT NULL,
    labels   INTEGER NOT NULL,
    first    INTEGER NOT NULL,
    last     INTEGER NOT NULL, -- here and below, far in the future for what has not ended
    gone     INTEGER NOT NULL,
    severity INTEGER NOT NULL, -- of its worst finding
    restarts INTEGER NOT NULL,
    ready    INTEGER NOT NULL,
    phase    TEXT    NOT NULL,
    status   TEXT    NOT NULL,
    counted  INTEGER NOT NULL  -- the end of the last run that /metrics has counted
) STRICT;
CREATE INDEX pods_by_trouble ON pods (severity, last);
CREATE INDEX pods_by_scope ON pods (scope, severity, last);
CREATE INDEX pods_by_workload ON pods (workload, last);
CREATE INDEX pods_by_labels ON pods (labels);

CREATE TABLE workloads (
    subject INTEGER PRIMARY KEY,
    scope   INTEGER NOT NULL,
    labels  INTEGER NOT NULL, -- of the pod that was last summarised
    first   INTEGER NOT NULL,
    last    INTEGER NOT NULL
) STRICT;
CREATE INDEX workloads_by_scope ON workloads (scope, last, first, labels);

CREATE TABLE findings (
    subject   INTEGER NOT NULL,
    number    INTEGER NOT NULL,
    container TEXT    NOT NULL,
    basis     TEXT    NOT NULL,
    summary   TEXT    NOT NULL,
    whole     BLOB, -- as JSON, unless it is a pod's, which is quick to derive again
    PRIMARY KEY (subject, number)
) STRICT, WITHOUT ROWID;

-- When each finding held.
CREATE TABLE episodes (
    severity INTEGER NOT NULL,
    last     INTEGER NOT NULL,
    subject  INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    first    INTEGER NOT NULL,
    began    INTEGER NOT NULL, -- the start of the finding's first episode
    code     TEXT    NOT NULL,
    of_pod   INTEGER NOT NULL,
    scope    INTEGER NOT NULL,
    workload INTEGER NOT NULL,
    node     INTEGER NOT NULL,
    labels   INTEGER NOT NULL,
    PRIMARY KEY (severity, last, subject, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX episodes_by_subject ON episodes (subject);

-- When steady pods began to fail.
CREATE TABLE onsets (
    at       INTEGER NOT NULL,
    subject  INTEGER NOT NULL,
    scope    INTEGER NOT NULL,
    workload INTEGER NOT NULL,
    whole    BLOB    NOT NULL, -- as JSON
    PRIMARY KEY (at, subject)
) STRICT, WITHOUT ROWID;
CREATE INDEX onsets_by_subject ON onsets (subject);

-- A pod's restarts and probe failures, for each hour that had any.
CREATE TABLE counts (
    hour     INTEGER NOT NULL, -- since 1970
    subject  INTEGER NOT NULL,
    scope    INTEGER NOT NULL,
    workload INTEGER NOT NULL,
    node     INTEGER NOT NULL,
    labels   INTEGER NOT NULL,
    restarts INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    minutes  BLOB    NOT NULL, -- varints: minute, restarts, failures, and so on
    PRIMARY KEY (hour, subject)
) STRICT, WITHOUT ROWID;
CREATE INDEX counts_by_subject ON counts (subject);
CREATE INDEX counts_by_workload ON counts (workload, hour, scope, restarts, failures);

-- Names and the text of events. A row's docid is its subject. FTS4 keeps an index
-- for each "language", which here is a shelf.
CREATE VIRTUAL TABLE search USING fts4 (text, matchinfo=fts3, languageid=shelf);
INSERT INTO search (search) VALUES ('automerge=8');

-- Incidents, which are never pruned. One that is deleted keeps only its row here.
CREATE TABLE incidents (
    id      TEXT PRIMARY KEY,
    saved   INTEGER NOT NULL,
    author  TEXT    NOT NULL,
    title   TEXT    NOT NULL,
    note    TEXT    NOT NULL,
    about   BLOB    NOT NULL, -- JSON: its subjects and range, and the rights that it needs
    size    INTEGER NOT NULL,
    deleted INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX incidents_by_time ON incidents (deleted, saved, size);

CREATE TABLE incident_contents (
    id           TEXT PRIMARY KEY,
    document     BLOB NOT NULL, -- both are JSON, in gzip
    observations BLOB NOT NULL
) STRICT;

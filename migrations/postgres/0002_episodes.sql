-- +goose Up

-- Logical replication needs a key on every table.
ALTER TABLE settings ADD PRIMARY KEY (fingerprint_key);
ALTER TABLE notifying ADD PRIMARY KEY (since);

-- The rest is SQLite's third migration, where each step is described.

DROP TABLE onsets;
ALTER TABLE episodes RENAME TO finding_times;
ALTER INDEX episodes_pkey RENAME TO finding_times_pkey;
DROP INDEX episodes_by_subject;

CREATE TABLE episodes (
    id       plain PRIMARY KEY,
    finding  plain   NOT NULL,
    code     plain   NOT NULL,
    reason   plain   NOT NULL,
    rated    bigint  NOT NULL,
    first    bigint  NOT NULL,
    last     bigint  NOT NULL,
    open     bigint  NOT NULL,
    subject  bigint  NOT NULL,
    joint    boolean NOT NULL,
    of_pod   boolean NOT NULL,
    scope    bigint  NOT NULL,
    workload bigint  NOT NULL,
    node     bigint  NOT NULL,
    labels   bigint  NOT NULL,
    severity bigint  NOT NULL,
    cause    plain   NOT NULL DEFAULT '',
    story    plain   NOT NULL DEFAULT '',
    pattern  plain   NOT NULL DEFAULT '',
    clues    bytea   NOT NULL,
    words    bytea   NOT NULL,
    details  bytea   NOT NULL,
    parts    bytea   NOT NULL
);

INSERT INTO episodes
SELECT t.finding || '-' || t.last, t.finding, t.code, f.reason, t.severity, t.first, t.last, CAST(t.last = 140737488355327 AS integer),
    t.subject, false, t.of_pod, t.scope, t.workload, t.node, t.labels,
    t.severity, '', CASE WHEN t.last = f.ended THEN f.root ELSE t.finding || '-' || t.last END, '', '', '', '', ''
FROM finding_times t JOIN findings f ON f.id = t.finding;

INSERT INTO dirty (subject, due) SELECT DISTINCT subject, 0 FROM findings
ON CONFLICT (subject) DO UPDATE SET due = 0, rest = 0, writes = dirty.writes + 1;

DROP TABLE finding_times;
DROP TABLE findings;

CREATE INDEX episodes_by_time ON episodes (severity, last) INCLUDE (first, scope, workload, node, labels, code, subject, joint, open, story, pattern);
CREATE INDEX episodes_by_subject ON episodes (subject);
CREATE INDEX episodes_by_story ON episodes (story, first) INCLUDE (severity, last, open, code, workload, scope, labels);
CREATE INDEX episodes_by_pattern ON episodes (pattern, story) WHERE severity > 1;

CREATE TABLE names (
    subject bigint  NOT NULL,
    owns    boolean NOT NULL,
    name    bigint  NOT NULL,
    PRIMARY KEY (subject, owns, name)
);
CREATE INDEX names_by_name ON names (name, owns);

ALTER TABLE scopes ADD COLUMN running bigint NOT NULL DEFAULT 0;
UPDATE scopes SET running = (SELECT count(*) FROM workloads WHERE scope = scopes.id AND last = 140737488355327);
CREATE INDEX workloads_idle ON workloads (subject) WHERE last != 140737488355327;

ALTER TABLE dirty ADD COLUMN alarm bigint NOT NULL DEFAULT 0, ADD COLUMN rings bigint NOT NULL DEFAULT 0;
CREATE INDEX dirty_by_alarm ON dirty (alarm, rings, subject) WHERE alarm > 1;

CREATE TABLE relinks (
    cluster plain  NOT NULL,
    due     bigint NOT NULL,
    first   bigint NOT NULL,
    last    bigint NOT NULL,
    PRIMARY KEY (cluster, due, first, last)
);

CREATE TABLE pasts (
    subject   bigint NOT NULL,
    first     bigint NOT NULL,
    last      bigint NOT NULL,
    began     bigint NOT NULL,
    read_from bigint NOT NULL,
    calm_from bigint NOT NULL,
    lanes     bytea  NOT NULL,
    PRIMARY KEY (subject, last)
);

ALTER TABLE counts ADD COLUMN changes bigint NOT NULL DEFAULT 0;
DROP INDEX counts_by_workload;
CREATE INDEX counts_by_workload ON counts (workload, hour) INCLUDE (scope, restarts, failures, changes);

UPDATE notifying SET since = greatest(since, coalesce((SELECT min(held) FROM notices), (SELECT max(contact) FROM cursors), 0));
ALTER TABLE notifying DROP COLUMN severity;
DROP TABLE notices;

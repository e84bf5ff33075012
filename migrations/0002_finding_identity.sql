-- +goose Up

-- What belongs to the database as a whole. It has one row.
CREATE TABLE settings (
    codec           INTEGER NOT NULL, -- the newest format that an observation's body may have
    fingerprint_key BLOB    NOT NULL  -- under which values are fingerprinted; it is never exported
) STRICT;
INSERT INTO settings VALUES (1, randomblob(32));

-- How far pruning has reached into each cluster's history.
CREATE TABLE pruned (
    cluster TEXT PRIMARY KEY,
    last    INTEGER NOT NULL, -- anything may be missing up to this
    thinned INTEGER NOT NULL  -- and pods that had no trouble up to this
) STRICT, WITHOUT ROWID;

-- Findings are kept by their ID. Those that had none get a provisional one, and
-- go on being shown until their subject is summarised again.
ALTER TABLE findings RENAME TO numbered_findings;
ALTER TABLE episodes RENAME TO numbered_episodes;

CREATE TABLE findings (
    id         TEXT    NOT NULL UNIQUE,
    subject    INTEGER NOT NULL,
    workload   INTEGER NOT NULL, -- that its subject is listed under
    reason     TEXT    NOT NULL,
    caused_by  TEXT    NOT NULL,
    root       TEXT    NOT NULL, -- the first finding of its chain, which may be itself
    opened     INTEGER NOT NULL,
    ended      INTEGER NOT NULL, -- far in the future while it holds
    worded     INTEGER NOT NULL, -- when it was derived, if it still held then
    addressed  INTEGER NOT NULL, -- it is about something that other programs connect to
    whole      BLOB    NOT NULL  -- as lines of JSON
) STRICT;

INSERT INTO findings
SELECT f.subject || '.' || f.number, f.subject, e.workload, '', '', f.subject || '.' || f.number, min(e.began), max(e.last), 0, 0,
    coalesce(f.whole, CAST(json_object(
        'code', e.code,
        'severity', json_array('info', 'warning', 'critical') ->> (e.severity - 1),
        'summary', f.summary,
        'basis', f.basis,
        'evidence', json_array(),
        'subject', json_object('cluster', scopes.cluster, 'kind', s.kind, 'namespace', scopes.namespace,
                               'name', s.name, 'uid', s.uid, 'container', f.container)
    ) AS BLOB))
FROM numbered_findings f
    JOIN numbered_episodes e USING (subject, number)
    JOIN subjects s ON s.id = f.subject
    JOIN scopes ON scopes.id = s.scope
GROUP BY f.subject, f.number;

-- When each finding held.
CREATE TABLE episodes (
    severity INTEGER NOT NULL,
    last     INTEGER NOT NULL,
    finding  TEXT    NOT NULL,
    subject  INTEGER NOT NULL,
    first    INTEGER NOT NULL,
    began    INTEGER NOT NULL, -- the start of the finding's first episode
    code     TEXT    NOT NULL,
    of_pod   INTEGER NOT NULL,
    scope    INTEGER NOT NULL,
    workload INTEGER NOT NULL,
    node     INTEGER NOT NULL,
    labels   INTEGER NOT NULL,
    story    INTEGER NOT NULL, -- the workload that the finding's root is listed under
    PRIMARY KEY (severity, last, finding)
) STRICT, WITHOUT ROWID;

INSERT INTO episodes
SELECT severity, last, subject || '.' || number, subject, first, began, code, of_pod, scope, workload, node, labels, workload
FROM numbered_episodes;

DROP TABLE numbered_findings;
DROP TABLE numbered_episodes;

CREATE INDEX findings_by_subject ON findings (subject);
CREATE INDEX findings_by_cause ON findings (caused_by) WHERE caused_by != '';
CREATE INDEX findings_with_addresses ON findings (ended) WHERE addressed;
CREATE INDEX episodes_by_subject ON episodes (subject);

-- Whose summary is to be made again when something else changes.
CREATE TABLE dependents (
    topic   INTEGER NOT NULL, -- a hash of what it depends on
    subject INTEGER NOT NULL,
    until   INTEGER NOT NULL, -- what begins after this cannot bear on it
    PRIMARY KEY (topic, subject)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependents_by_subject ON dependents (subject);

-- The end of each container's last run that /metrics has counted.
CREATE TABLE counted (
    subject   INTEGER NOT NULL,
    container TEXT    NOT NULL,
    last      INTEGER NOT NULL,
    PRIMARY KEY (subject, container)
) STRICT, WITHOUT ROWID;
ALTER TABLE pods DROP COLUMN counted;

CREATE INDEX subjects_with_coverage ON subjects (scope) WHERE kind = 'Cluster';
CREATE INDEX pods_by_status ON pods (status, scope) WHERE status != 'Running' AND NOT gone;
CREATE INDEX pods_unready ON pods (workload, scope)
    WHERE NOT ready AND NOT gone AND phase IN ('Pending', 'Running') AND status != 'Terminating';

-- A workload is listed while it exists, even when it has no pods. Its first and last are its pods'.
ALTER TABLE workloads ADD COLUMN created INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workloads ADD COLUMN gone INTEGER NOT NULL DEFAULT 0; -- zero if its spec was never seen
ALTER TABLE workloads ADD COLUMN wanted INTEGER NOT NULL DEFAULT 0;
DROP INDEX workloads_by_scope;
CREATE INDEX workloads_by_scope ON workloads (scope, last, first, labels, created, gone);

-- Containers' vitals, in chunks of one line each. They are read by range, and only to be drawn.
CREATE TABLE series (
    subject   INTEGER NOT NULL,
    container TEXT    NOT NULL,
    measure   INTEGER NOT NULL,
    first     INTEGER NOT NULL,
    last      INTEGER NOT NULL,
    points    BLOB    NOT NULL,
    PRIMARY KEY (subject, container, measure, first)
) STRICT, WITHOUT ROWID;

-- Notifications. There is a row here while there is a receiver.
CREATE TABLE notifying (
    since    INTEGER NOT NULL, -- what began before this is not news
    severity INTEGER NOT NULL  -- nor is what ranks below this
) STRICT;

-- Findings that may be news, written with them.
CREATE TABLE notices (
    id       INTEGER PRIMARY KEY,
    workload INTEGER NOT NULL,
    held     INTEGER NOT NULL,
    noted    INTEGER NOT NULL
) STRICT;

-- The stories that have been told, and whose end has not.
CREATE TABLE announcements (
    id   TEXT PRIMARY KEY,
    body BLOB NOT NULL
) STRICT;

-- The messages that are yet to be delivered.
CREATE TABLE outbox (
    id       INTEGER PRIMARY KEY,
    receiver TEXT NOT NULL, -- its kind; its address is never stored
    body     BLOB NOT NULL
) STRICT;
CREATE INDEX outbox_by_receiver ON outbox (receiver);

-- The version of the rules that made each cluster's summaries, and how far down its subjects a rebuild has come.
ALTER TABLE rules RENAME TO common_rules;
CREATE TABLE rules (
    cluster       TEXT PRIMARY KEY,
    version       TEXT    NOT NULL,
    rebuild_below INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO rules SELECT DISTINCT cluster, version, rebuild_below FROM scopes, common_rules WHERE version != '';
DROP TABLE common_rules;

-- Sign-ins.
CREATE TABLE sessions (
    digest  BLOB PRIMARY KEY, -- of the key in the browser's cookie
    who     BLOB    NOT NULL,
    expires INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_expiry ON sessions (expires);

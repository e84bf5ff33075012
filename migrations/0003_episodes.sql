-- +goose Up

DROP TABLE onsets;
ALTER TABLE episodes RENAME TO finding_times;
DROP INDEX episodes_by_subject;

-- One stretch of one trouble. Findings and stories are groups of these.
CREATE TABLE episodes (
    id       TEXT PRIMARY KEY,
    finding  TEXT    NOT NULL,
    code     TEXT    NOT NULL,
    reason   TEXT    NOT NULL,
    rated    INTEGER NOT NULL, -- the severity that its rule gave it
    first    INTEGER NOT NULL,
    last     INTEGER NOT NULL,
    open     INTEGER NOT NULL, -- it has not ended, though an import's last is the end of that
    subject  INTEGER NOT NULL,
    joint    INTEGER NOT NULL, -- linking made it from others, and its subject is just one of theirs
    of_pod   INTEGER NOT NULL,
    scope    INTEGER NOT NULL,
    workload INTEGER NOT NULL,
    node     INTEGER NOT NULL,
    labels   INTEGER NOT NULL,

    -- Linking sets these.
    severity INTEGER NOT NULL,
    cause    TEXT    NOT NULL DEFAULT '',
    story    TEXT    NOT NULL DEFAULT '',
    pattern  TEXT    NOT NULL DEFAULT '', -- the same for stories that are one trouble recurring

    -- As JSON: what linking reads, what lists show, and the rest. Only an outage that was interrupted has parts.
    clues    BLOB    NOT NULL,
    words    BLOB    NOT NULL,
    details  BLOB    NOT NULL,
    parts    BLOB    NOT NULL
) STRICT;

-- The old findings' words may hold secrets, and are left behind. Their subjects are judged again at once.
INSERT INTO episodes
SELECT t.finding || '-' || t.last, t.finding, t.code, f.reason, t.severity, t.first, t.last, t.last = 140737488355327,
    t.subject, 0, t.of_pod, t.scope, t.workload, t.node, t.labels,
    t.severity, '', CASE WHEN t.last = f.ended THEN f.root ELSE t.finding || '-' || t.last END, '', x'', x'', x'', x''
FROM finding_times t JOIN findings f ON f.id = t.finding;

INSERT INTO dirty (subject, due) SELECT DISTINCT subject, 0 FROM findings WHERE true
ON CONFLICT (subject) DO UPDATE SET due = 0, rest = 0, writes = writes + 1;

DROP TABLE finding_times;
DROP TABLE findings;

CREATE INDEX episodes_by_time ON episodes (severity, last, first, scope, workload, node, labels, code, subject, joint, open, story, pattern);
CREATE INDEX episodes_by_subject ON episodes (subject);
CREATE INDEX episodes_by_story ON episodes (story, first, severity, last, open, code, workload, scope, labels);
CREATE INDEX episodes_by_pattern ON episodes (pattern, story) WHERE severity > 1;

-- Hashes of the names by which objects refer to each other: a Service owns its host, and a workload uses it.
CREATE TABLE names (
    subject INTEGER NOT NULL,
    owns    INTEGER NOT NULL,
    name    INTEGER NOT NULL,
    PRIMARY KEY (subject, owns, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX names_by_name ON names (name, owns);

-- A workload is running while it has a pod that has not ended. With these, the overview need not look at each.
ALTER TABLE scopes ADD COLUMN running INTEGER NOT NULL DEFAULT 0;
UPDATE scopes SET running = (SELECT count(*) FROM workloads WHERE scope = scopes.id AND last = 140737488355327);
CREATE INDEX workloads_idle ON workloads (subject) WHERE last != 140737488355327;

-- A subject that looks newly broken is judged ahead of a backlog. The values are those of observation.Alarm.
ALTER TABLE dirty ADD COLUMN alarm INTEGER NOT NULL DEFAULT 0;
ALTER TABLE dirty ADD COLUMN rings INTEGER NOT NULL DEFAULT 0; -- the alarm counts from this time
CREATE INDEX dirty_by_alarm ON dirty (alarm, rings, subject) WHERE alarm > 1;

-- The stretches of time in which episodes have changed since they were linked.
CREATE TABLE relinks (
    cluster TEXT    NOT NULL,
    due     INTEGER NOT NULL,
    first   INTEGER NOT NULL,
    last    INTEGER NOT NULL,
    PRIMARY KEY (cluster, due, first, last)
) STRICT, WITHOUT ROWID;

-- The finished part of each long history's lanes, in pieces. Each holds what ended after first, and by last.
CREATE TABLE pasts (
    subject   INTEGER NOT NULL,
    first     INTEGER NOT NULL,
    last      INTEGER NOT NULL,
    began     INTEGER NOT NULL, -- the earliest start of anything in it
    read_from INTEGER NOT NULL, -- what comes after it is derived from the observations since this
    calm_from INTEGER NOT NULL, -- or since this, while the pod has had no later status
    lanes     BLOB    NOT NULL,
    PRIMARY KEY (subject, last)
) STRICT;

-- A change is in minutes as a minute plus 60, their number, and 0.
ALTER TABLE counts ADD COLUMN changes INTEGER NOT NULL DEFAULT 0;
DROP INDEX counts_by_workload;
CREATE INDEX counts_by_workload ON counts (workload, hour, scope, restarts, failures, changes);

-- Notifications now come from stories. What had ended by the upgrade has been told, unless a notice of it was waiting.
UPDATE notifying SET since = max(since, coalesce((SELECT min(held) FROM notices), (SELECT max(contact) FROM cursors), 0));
ALTER TABLE notifying DROP COLUMN severity;
DROP TABLE notices;

-- The tumour board: a decision belongs to an agenda item, which outlasts its patient and its place on the agenda.

-- position is NULL once the item is taken off the agenda. An untraced item gathers a meeting's decisions on patients
-- who were deleted under format 1, which did not keep whose each one was.
CREATE TABLE agenda_items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    meeting INTEGER NOT NULL REFERENCES meetings ON DELETE CASCADE,
    position INTEGER,
    patient INTEGER REFERENCES patients ON DELETE SET NULL,
    lesion TEXT NOT NULL DEFAULT '',
    question TEXT NOT NULL DEFAULT '',
    untraced INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX agenda_items_by_meeting ON agenda_items (meeting);

INSERT INTO agenda_items (meeting, position, patient, lesion, question)
SELECT meeting, position, patient, lesion, question FROM agenda ORDER BY meeting, position;

INSERT INTO agenda_items (meeting, patient, untraced)
SELECT meeting, patient, patient IS NULL FROM decisions AS made
WHERE NOT EXISTS (SELECT 1 FROM agenda WHERE meeting = made.meeting AND patient = made.patient)
GROUP BY meeting, patient ORDER BY min(id);

DROP TABLE agenda;
ALTER TABLE meetings DROP COLUMN version;
ALTER TABLE decisions RENAME TO former_decisions;

-- erased says that the patient was deleted, and with them the note and all that was shown of them.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL REFERENCES agenda_items,
    lesion TEXT NOT NULL,
    decision TEXT NOT NULL,
    note TEXT NOT NULL,
    shown TEXT,
    corrects INTEGER UNIQUE REFERENCES decisions,
    author TEXT NOT NULL,
    time TEXT NOT NULL,
    erased INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX decisions_by_item ON decisions (item);

INSERT INTO decisions
SELECT id,
    (SELECT min(id) FROM agenda_items WHERE meeting = made.meeting AND (patient = made.patient OR untraced AND made.patient IS NULL)),
    lesion, decision, note, iif(patient IS NULL, json_set(shown, '$.event', ''), shown), corrects, author, time, patient IS NULL
FROM former_decisions AS made ORDER BY id;

DROP TABLE former_decisions;

CREATE TABLE withdrawals (
    decision INTEGER PRIMARY KEY REFERENCES decisions,
    reason TEXT NOT NULL,
    author TEXT NOT NULL,
    time TEXT NOT NULL
) STRICT;

-- Only deleting a patient touches a decision or its withdrawal, and then only to take them out of it.
CREATE TRIGGER decisions_stand BEFORE UPDATE OF id, item, corrects, author, time ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END;

CREATE TRIGGER decisions_stay BEFORE DELETE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END;

CREATE TRIGGER withdrawals_stand BEFORE UPDATE OF decision, author, time ON withdrawals
BEGIN SELECT RAISE(ABORT, 'withdrawals are append-only'); END;

CREATE TRIGGER withdrawals_stay BEFORE DELETE ON withdrawals
BEGIN SELECT RAISE(ABORT, 'withdrawals are append-only'); END;

-- A meeting chooses a series for each of its model's. Format 1 chose one, for a model that names none.
UPDATE meetings SET basis = json_set(basis, '$.series', json(
    iif(json_extract(basis, '$.series') IS NULL, '{}', json_object('', json_extract(basis, '$.series')))
)) WHERE basis IS NOT NULL;

-- Every version of each mask, with the image that it lies on. A region names the one in use.
-- Format 1 kept only the latest, and neither its author nor its time.
CREATE TABLE mask_versions (
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    lesion TEXT NOT NULL,
    series TEXT NOT NULL,
    reader TEXT NOT NULL,
    version INTEGER NOT NULL,
    origin TEXT NOT NULL,
    author TEXT NOT NULL,
    time TEXT,
    content TEXT NOT NULL,
    image TEXT NOT NULL REFERENCES images,
    mask TEXT NOT NULL,
    findings TEXT NOT NULL,
    PRIMARY KEY (patient, lesion, series, reader, version)
) STRICT;
CREATE INDEX mask_versions_by_image ON mask_versions (image);

INSERT INTO mask_versions
SELECT patient, lesion, series, reader, 1, iif(findings LIKE '%"carried-mask"%', 'carried', 'imported'), '', NULL,
    content, image, mask, findings
FROM regions WHERE mask IS NOT NULL;

ALTER TABLE regions ADD COLUMN version INTEGER;
UPDATE regions SET version = 1 WHERE mask IS NOT NULL;

-- The last import, which can be undone. The undo tables go by patient, so that deleting one reaches them.
CREATE TABLE last_import (record TEXT NOT NULL, info_before TEXT NOT NULL, info_after TEXT NOT NULL) STRICT;

CREATE TABLE undo_patients (
    patient INTEGER PRIMARY KEY REFERENCES patients ON DELETE CASCADE,
    changes TEXT NOT NULL
) STRICT;

-- A region as it was before the import. findings is NULL if there was none, and image is that of a bare scan.
CREATE TABLE undo_regions (
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    lesion TEXT NOT NULL,
    series TEXT NOT NULL,
    reader TEXT NOT NULL,
    content TEXT,
    version INTEGER,
    findings TEXT,
    latest_version INTEGER NOT NULL,
    image TEXT REFERENCES images,
    PRIMARY KEY (patient, lesion, series, reader)
) STRICT;

-- An import that format 1 left unfinished was never planned. What it stored is kept.
DELETE FROM job_parameters WHERE job IN (SELECT id FROM jobs WHERE kind = 'ingest');
UPDATE jobs SET state = 'cancelled', cancelling = 0 WHERE kind = 'ingest' AND state IN ('queued', 'running');

-- A copy of the threshold in the model's document, for lists of models. Format 1 had none.
ALTER TABLE models ADD COLUMN threshold REAL;

-- In a training run, a row of repeat, fold and probabilities for each time that the patient was held out.
-- Format 1 did not keep them.
ALTER TABLE predictions ADD COLUMN held_out BLOB;

-- For a time to an event: the patient's follow-up as the run saw it, and their risk group.
ALTER TABLE predictions ADD COLUMN time REAL;
ALTER TABLE predictions ADD COLUMN status INTEGER;
ALTER TABLE predictions ADD COLUMN risk_group INTEGER;

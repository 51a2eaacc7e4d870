"""The checks that a study from elsewhere passes before radcore uses it."""

import sqlite3

import numpy as np

from radcore.domain.findings import Refusal
from radcore.domain.numerals import is_limit
from radcore.imaging.limits import check_size
from radcore.predict.model_file import model_from_json
from radcore.workspace import audit, board, clinical, database, features, info, jobs, models, regions, runs, undo
from radcore.workspace.database import Db
from radcore.workspace.folder import StudyFolder
from radcore.workspace.voxels import is_intact, read_references


class Unsound(Exception):
    """Its text completes the sentence "It is damaged or not a radcore study: ..."."""


def inspect_study(folder: StudyFolder) -> None:
    """Also brings the study up to the present format."""
    try:
        with database.connected(folder.database) as db:
            _check_structure(db)
            _check_nothing_will_run(db)
        database.use_write_ahead_log(folder.database)
        database.migrate(folder.database)
        with folder.reading() as db:
            _check_nothing_to_undo(db)
            _check_images(db, folder)
            _read_everything(db)
    except Refusal as refusal:
        if refusal.finding.code in ("newer-study", "disk-full", "old-sqlite"):
            raise
        message = refusal.finding.message.rstrip(".")
        raise Unsound(message[:1].lower() + message[1:]) from None
    except (sqlite3.DatabaseError, ValueError, TypeError, LookupError, OverflowError):
        raise Unsound("its database holds a record that cannot be read") from None


def _check_structure(db: Db) -> None:
    if database.schema_of(db) != database.schema_in_format(database.format_of(db)):
        raise Unsound("its database has tables, views or triggers other than radcore's")
    if (
        db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",)
        or db.execute("PRAGMA foreign_key_check").fetchone()
    ):
        raise Unsound("its database is inconsistent")


def _check_nothing_will_run(db: Db) -> None:
    if any(job.active or job.has_parameters for job in jobs.all_jobs(db)):
        raise Unsound("it holds jobs to run, which an export never does")


def _check_nothing_to_undo(db: Db) -> None:
    if not undo.is_empty(db):
        raise Unsound("it holds an import to undo, which an export never does")


def _check_images(db: Db, folder: StudyFolder) -> None:
    held, versions = regions.read_regions(db), regions.read_versions(db)
    known = {(one.key, one.version, one.content, one.mask) for one in versions}
    if any(one.mask and (one.key, one.version, one.content, one.mask) not in known for one in held):
        raise Unsound("a mask is none of its region's versions")
    for region in (*held, *versions):
        image, mask = region.image, region.mask
        if image is None and mask is None:
            continue
        if image is None or not is_intact(folder, image) or (not is_intact(folder, mask) if mask else region.content):
            raise Unsound("an image or mask is missing")
        check_size("An image", image.geometry.shape)
        if not np.isfinite(image.geometry.affine).all() or min(image.geometry.spacing) <= 0:
            raise Unsound("an image has an impossible geometry")
        if (references := read_references(folder, image)) and not references.fit(image.geometry.shape):
            raise Unsound("an image's DICOM references do not fit it")
        if mask and (
            min(mask.corner) < 0
            or min(mask.shape) < 1
            or (np.add(mask.corner, mask.shape) > image.geometry.shape).any()
        ):
            raise Unsound("a mask lies outside its image")
    if {path.name for path in folder.blobs.iterdir()} != regions.blobs_in_use(db):
        raise Unsound("it holds files that are no part of the study")


def _check_clinical(db: Db) -> None:
    about = info.read_info(db)
    for record in clinical.read_completed(db).values():
        for name, cell in record.values.items():
            if name in about.texts:
                fits = isinstance(cell, str)
            else:
                levels = about.variable(name).levels
                fits = cell in levels if levels else isinstance(cell, float) or is_limit(cell)
            if not fits:
                raise Unsound("a clinical value does not fit its variable")


def _read_everything(db: Db) -> None:
    features.check_rows(db)
    _check_clinical(db)
    audit.latest_entries(db, None)
    board.read_decisions(db)
    for meeting in board.meeting_ids(db):
        board.read_meeting(db, meeting)
    for model in models.all_models(db):
        stored = model_from_json(models.read_document(db, model.id), model.title)
        for run in runs.runs_of(db, model.id, runs.RunKind.VALIDATION):
            runs.validation_details(runs.read_run(db, run.id))
        for run in runs.runs_of(db, model.id, runs.RunKind.TRAINING):
            runs.as_training_run(runs.read_run(db, run.id), stored, ())

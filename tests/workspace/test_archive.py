import hashlib
import io
import json
import random
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from radcore.domain.findings import Refusal
from radcore.services.access import Role, User
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.lifecycle import audit_trail, list_studies, open_study
from radcore.workspace.folder import workspace_root
from tests.support.command import radcore
from tests.support.studies import bytes_on_disk, contents_of, small_study

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "format-1" / "study.zip"
MANIFEST = "radcore-study.json"


def members():
    with zipfile.ZipFile(ARCHIVE) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def with_sql(script, folder):
    """The archive with its database altered, and a checksum to match."""
    files, path = members(), folder / "altered.sqlite"
    path.write_bytes(files["study.sqlite"])
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    manifest = json.loads(files[MANIFEST]) | {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    return packed(files | {"study.sqlite": path.read_bytes(), MANIFEST: json.dumps(manifest)})


def refusal_of(content):
    with pytest.raises(Refusal) as raised:
        import_study(io.BytesIO(content), "study.zip")
    assert not [path for path in workspace_root().rglob("*") if path.is_file()]
    return raised.value.finding.code


def test_a_study_moves_to_another_workspace_whole_by_the_command_line(tmp_path, monkeypatch):
    monkeypatch.setenv("RADCORE_USERS", "new@example.org")
    study = import_study(io.BytesIO(ARCHIVE.read_bytes()), "study.zip", User("new@example.org"))
    assert study.role == Role.ADMINISTER
    assert f"{study.id},Small study,48" in radcore("study", "list").stdout
    radcore("study", "export", study.id, "-o", tmp_path / "moved.zip")
    before, trail = contents_of(study), audit_trail(study)
    monkeypatch.setenv("RADCORE_WORKSPACE", str(tmp_path / "elsewhere"))
    moved = open_study(radcore("study", "import", tmp_path / "moved.zip").stdout.strip())
    assert contents_of(moved) == before
    assert audit_trail(moved)[1:] == trail and trail[0].action == "exported the study"


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    study, target = small_study(2), tmp_path / "study.zip"
    target.write_bytes(b"earlier")
    next(study.folder.blobs.iterdir()).unlink()
    with pytest.raises(Refusal, match="missing"):
        export_study(study, target)
    assert target.read_bytes() == b"earlier"


def test_an_unaltered_database_passes_so_the_refusals_below_are_for_their_alteration(tmp_path):
    assert import_study(io.BytesIO(with_sql("SELECT 1", tmp_path)), "study.zip").name == "Small study"


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TRIGGER grant_all AFTER INSERT ON audit BEGIN INSERT INTO members VALUES ('x@example.org', 3); END",
        "DROP TRIGGER decisions_stay",
        "INSERT INTO jobs (kind, author, created, state) VALUES ('ingest', 'local user', '2027-01-01', 'queued')",
        "UPDATE images SET stored = json_set(stored, '$.blob', '../../other/study.sqlite')",
        "UPDATE images SET stored = json_set(stored, '$.dtype', '|O')",
        "UPDATE regions SET mask = json_set(mask, '$.corner', json('[900, 0, 0]'))",
        "UPDATE features SET vector = x'00'",
        "UPDATE models SET document = '{}'",
        "UPDATE predictions SET label = 7",
        """UPDATE clinical SET cells = '{"values": {"age": "old"}}'""",
        "UPDATE study SET info = 'null'",
        "DELETE FROM patients",
        "UPDATE study SET info = json_set(info, '$.created', '2027-01-01T00:00:00')",
        "UPDATE runs SET document = '{}' WHERE kind = 'validation'",
        "UPDATE runs SET document = '[]' WHERE kind = 'training'",
    ],
)
def test_an_altered_database_is_refused(script, tmp_path):
    assert refusal_of(with_sql(script, tmp_path)) == "archive-damaged"


def test_a_damaged_archive_is_refused():
    files, whole = members(), ARCHIVE.read_bytes()
    blob = max(files, key=lambda name: name.startswith("blobs/"))
    variants = [
        b"",
        whole[: len(whole) // 2],
        packed({"image.nii": b""}),
        packed(files | {"../outside": b""}),
        packed(files | {blob: files[blob] + b"\0"}),
        packed({name: content for name, content in files.items() if name != blob}),
    ]
    assert {refusal_of(content) for content in variants} == {"archive-damaged"}


def test_a_changed_byte_is_refused_or_changes_nothing():
    whole, rng = ARCHIVE.read_bytes(), random.Random(0)
    expected = contents_of(import_study(io.BytesIO(whole), "study.zip"))
    # Half of them in the zip's directory, which no checksum covers.
    for place in [*rng.sample(range(len(whole)), 20), *rng.sample(range(len(whole) - 6000, len(whole)), 20)]:
        changed = bytearray(whole)
        changed[place] ^= 1 << rng.randrange(8)
        try:
            study = import_study(io.BytesIO(changed), "study.zip")
        except Refusal:
            continue
        assert contents_of(study) == expected


def test_a_file_whose_directory_points_before_its_start_is_refused(tmp_path):
    (cut := tmp_path / "cut.zip").write_bytes(ARCHIVE.read_bytes()[1000:])
    with cut.open("rb") as file, pytest.raises(Refusal, match="damaged"):
        import_study(file, cut.name)


def test_a_newer_archive_is_refused(tmp_path):
    assert refusal_of(with_sql("PRAGMA user_version = 99", tmp_path)) == "newer-study"
    assert refusal_of(packed(members() | {MANIFEST: '{"format": 99}'})) == "newer-study"


def test_a_study_with_an_unreadable_record_does_not_hide_the_others():
    damaged, sound = small_study(2), small_study(2)
    with damaged.writing() as db:
        db.execute("UPDATE study SET info = '{'")
    assert {one.id: one.problem and one.problem.code for one in list_studies()} == {
        damaged.id: "study-damaged",
        sound.id: None,
    }


@pytest.mark.parametrize(
    ("code", "content"),
    [("newer-study", None), ("study-damaged", b"text" * 400), ("study-damaged", b"")],
    ids=["newer", "foreign", "empty"],
)
def test_a_newer_or_damaged_study_is_listed_with_its_problem_and_left_untouched(code, content):
    study = small_study(2)
    with closing(sqlite3.connect(study.folder.database)) as db:
        db.execute("PRAGMA user_version = 99")
    if content is not None:
        study.folder.database.write_bytes(content)
    before = bytes_on_disk(study)
    with pytest.raises(Refusal) as raised:
        open_study(study.id)
    assert raised.value.finding.code == list_studies()[0].problem.code == code
    assert bytes_on_disk(study) == before

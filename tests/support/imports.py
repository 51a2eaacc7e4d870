"""Short ways for a test to fill a study, each through the one import."""

from dataclasses import replace

from radcore.services.ingest.plan import apply_import, plan_import, run_import
from radcore.services.ingest.sources import Answer, ConfirmedTable, ImportSources, staged_regions
from radcore.services.upload.columns import ASKED_CONCEPTS, ProposedTable
from radcore.tables.proposals import propose_columns
from radcore.tables.read import read_table
from radcore.tables.roles import ColumnRole


def replacing(study, sources):
    """The sources with every replacement accepted."""
    asked = plan_import(study, sources).replacements
    return replace(sources, answers=dict.fromkeys((one.offered for one in asked), Answer.REPLACE))


def add_regions(study, items, modalities=None):
    regions = staged_regions(study, items)
    answers = dict.fromkeys((region.key for region in regions), Answer.REPLACE)
    return run_import(study, ImportSources(regions=regions, modalities=modalities or {}, answers=answers))[1]


def ingest_now(study, folder, pairs, modalities=None):
    return run_import(study, ImportSources(folder, pairs, modalities=modalities or {}))[1]


def start_ingest(study, folder, pairs, modalities=None):
    return apply_import(study, plan_import(study, ImportSources(folder, pairs, modalities=modalities or {})))


def import_clinical(study, source, columns=None, positive=None, as_features=False):
    table = read_table(source)
    confirmed = ConfirmedTable(table, columns or propose_columns(table), positive, as_features)
    return list(run_import(study, ImportSources(tables=[confirmed]))[0].findings)


def import_features(study, source, columns=None, positive=None):
    return import_clinical(study, source, columns, positive, as_features=True)


def as_proposed(study, source):
    """The table as the Upload page would confirm it if the user changed nothing."""
    found, info = ProposedTable(read_table(source)), study.info
    roles = found.roles(info)
    picks = {concept.key: pick for concept in ASKED_CONCEPTS if (pick := found.pick(info, concept))}
    return found.confirmed(
        info, roles, {key: pick for key, pick in picks.items() if pick[0] != roles.get(ColumnRole.OUTCOME)}, ()
    )

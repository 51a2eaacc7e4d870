"""What a report may say of a finding. A report leaves the hospital, and many findings quote a table's ids and cells.

So nothing is quoted unless its kind is listed here as one whose words hold no row. No text is searched for ids.
"""

from collections.abc import Iterable

from radcore.domain.findings import Finding

_OF_COLUMNS = """
    beyond-limits early-censoring empty-features events-taken features-taken follow-up-columns follow-up-variable
    horizon-early horizon-thin ids-by-centre infinite-values last-seen-taken missing-codes possible-fractions
    rows-chosen sheets-read start-taken unit-taken unit-unknown unused-columns usual-horizon
"""
_OF_TRAINING = """
    confounded constant-variable feature-absent features-as-variables features-missing fewer-folds fewer-refits
    hazards-not-proportional lesions-combined lesions-not-combined no-audit no-batches no-clinical no-date
    no-features-kept no-repeat-masks no-size not-confounded not-regrouped optimism-missed prior-instead rare-level
    regrouped scheme-replaced score-reversed separating-predictor separation small-batch too-many-terms unseen-batch
    values-filled
"""
_OF_VALIDATION = """
    adapted-to-these competing-ignored cross-validated far-outside-counted few-events filled-value horizon-left-out
    known-by-features missing-value other-engine other-outcomes other-phases outcome-read rows-unlabelled rows-unread
    several-centres stated-new training-patients training-patients-unknown unit-assumed unit-converted unknown-batch
    unknown-modality unknown-phases unknown-settings
"""
QUOTED = frozenset((_OF_COLUMNS + _OF_TRAINING + _OF_VALIDATION).split())
_IN_SHORT = {
    "failed-rows": "Rows that could not be measured were left out.",
    "formula-errors": "Cells whose formula had failed counted as missing.",
    "id-spelling": "Ids that differ only in letter case or accents counted as one patient.",
    "ids-matched-loosely": "Some ids of the joined tables were matched by a part, or in another letter case.",
    "implausible-value": "Some recorded values are unusual, and were used as they are.",
    "missing-id": "Some rows have no patient id, or one that a spreadsheet has rounded.",
    "missing-series": "Some lesions lack a series, so its features are missing.",
    "no-features": "Rows without features were left out.",
    "no-outcome": "Rows without an outcome were left out.",
    "repeated-ids": "Some ids are in several rows.",
    "rows-left-out": "Some rows of the table were not read as patients.",
    "short-rows": "Some rows of the table end early, so their last cells counted as empty.",
    "unmatched-ids": "Some patients are in only one of the joined tables.",
}


def reportable(findings: Iterable[Finding]) -> list[Finding]:
    """Each finding as it is, or else a fixed sentence for its kind, given once."""
    return list(dict.fromkeys(one if one.code in QUOTED else _in_short(one) for one in findings))


def _in_short(finding: Finding) -> Finding:
    unknown = f"A note of the kind “{finding.code}” is left out, as it may name a patient."
    return Finding(finding.code, finding.severity, "", _IN_SHORT.get(finding.code, unknown))

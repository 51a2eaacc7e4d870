"""A patient's pseudonym in a study."""

import hmac
import json

from radcore.pacs.records import Examination
from radcore.services.pacs.use import Pacs
from radcore.workspace.pacs import pseudonym_key

_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # they spell no word, and no spreadsheet takes them for a number or a date
_LENGTH = 10


def pseudonym(pacs: Pacs, examination: Examination) -> str:
    """The same for all of a patient's examinations, and another in each study.

    Its key lies outside the study, so whoever has the study's archive cannot try ids against it.
    """
    person = examination.person if examination.patient_id else examination.uid
    digest = hmac.digest(pseudonym_key(), json.dumps([pacs.study and pacs.study.id, person]).encode(), "sha256")
    return "P-" + "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:_LENGTH])

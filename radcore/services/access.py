"""Users, and the handle through which every service reaches a study."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum

from radcore.domain.findings import Refusal
from radcore.workspace import audit
from radcore.workspace.database import Db
from radcore.workspace.failures import no_such_study
from radcore.workspace.folder import StudyFolder
from radcore.workspace.info import StudyInfo, advance_revision, read_info, read_revision
from radcore.workspace.members import Role, role_of

_LOCAL_LABEL = "local user"


class Right(Enum):
    """What the server's operator grants outside any study, and the variable that names who has it."""

    ADMINISTER_ALL = "RADCORE_ADMINS"
    ENTER = "RADCORE_USERS"
    READ_DATA_ROOTS = "RADCORE_DATA_ROOT_USERS"
    USE_PACS = "RADCORE_PACS_USERS"

    @property
    def entries(self) -> set[str]:
        return set(re.findall(r"[^,;\s]+", os.environ.get(self.value, "").lower()))

    @property
    def holders(self) -> set[str]:
        """Addresses, and whole domains written as ``@example.org``. No domain administers every study."""
        pattern = r"[^@*]+@[^@*]+" if self is Right.ADMINISTER_ALL else r"[^@*]*@[^@*]+"
        return {entry for entry in self.entries if re.fullmatch(pattern, entry)}


@dataclass(frozen=True)
class User:
    """Someone signed in under a verified ``email``, or with None the owner of the machine."""

    email: str | None
    name: str = ""

    def __post_init__(self) -> None:
        if self.email is not None:
            object.__setattr__(self, "email", checked_email(self.email))

    @property
    def label(self) -> str:
        """How the user appears in the audit trail and as an author."""
        return self.email or _LOCAL_LABEL

    @classmethod
    def from_label(cls, label: str) -> "User":
        return cls(None if label == _LOCAL_LABEL else label)

    def may(self, right: Right) -> bool:
        """The owner of the machine and whoever administers every study have every right."""
        if self.email is None:
            return True
        names = {self.email, self.email[self.email.index("@") :]}
        return not names.isdisjoint(right.holders | Right.ADMINISTER_ALL.holders)

    def require(self, right: Right, to: str) -> None:
        if not self.may(right):
            remedy = f"Ask whoever runs radcore to add you to {right.value}."
            raise Refusal("not-allowed", self.label, f"You may not {to}.", remedy)


LOCAL_USER = User(None)


def checked_email(text: str) -> str:
    if not re.fullmatch(r"[^@\s,;]+@[^@\s,;]+", text.strip()):
        raise Refusal("not-an-email", text, "That is not one e-mail address.", "Give the one used to sign in.")
    return text.strip().lower()


@dataclass(frozen=True)
class Study:
    """A study as one user may use it. Their role is read afresh at each use, so that a change of it acts at once."""

    folder: StudyFolder
    user: User

    @property
    def id(self) -> str:
        return self.folder.path.name

    @property
    def role(self) -> Role:
        with self.folder.reading() as db:
            return self._check(db, Role.READ)

    @property
    def info(self) -> StudyInfo:
        with self.reading() as db:
            return read_info(db)

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def revision(self) -> int:
        """Moves whenever the study's content changes: part of the key of anything computed from it and kept."""
        with self.reading() as db:
            return read_revision(db)

    def require(self, role: Role) -> None:
        with self.reading(role):
            pass

    @contextmanager
    def reading(self, role: Role = Role.READ) -> Iterator[Db]:
        with self.folder.reading() as db:
            self._check(db, role)
            yield db

    @contextmanager
    def writing(self, role: Role = Role.EDIT) -> Iterator[Db]:
        with self.folder.writing() as db:
            self._check(db, role)
            yield db
            advance_revision(db)

    @contextmanager
    def changing(
        self, action: str, patient: str | None = None, detail: str = "", role: Role = Role.EDIT
    ) -> Iterator[Db]:
        """A change and its entry in the audit trail: both happen or neither does."""
        with self.writing(role) as db:
            yield db
            audit.record(db, self.user.label, action, patient, detail)

    def record(self, action: str, patient: str | None = None, detail: str = "") -> None:
        """Enters something that changes nothing, such as an export, in the audit trail."""
        with self.folder.writing() as db:
            self._check(db, Role.READ)
            audit.record(db, self.user.label, action, patient, detail)

    def record_visit(self, action: str, patient: str | None = None) -> None:
        """Like ``record``, but once a visit however often a page is redrawn."""
        with self.reading() as db:
            recorded = audit.recorded_lately(db, self.user.label, action, patient)
        if not recorded:
            self.record(action, patient)

    def _check(self, db: Db, needed: Role) -> Role:
        role = Role.ADMINISTER if self.user.may(Right.ADMINISTER_ALL) else role_of(db, self.user.label)
        if role is None:
            raise no_such_study()
        if role < needed:
            message = f"You may {role.name.lower()} this study, and this needs the right to {needed.name.lower()} it."
            raise Refusal("not-allowed", self.user.label, message, "Ask one of its administrators.")
        return role

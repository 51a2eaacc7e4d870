"""Who may use the archive, and the audit of each use. No other service opens a connection."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from radcore.domain.findings import Refusal
from radcore.services.access import LOCAL_USER, Right, Role, Study, User
from radcore.workspace.folder import new_token
from radcore.workspace.pacs import record_use

if TYPE_CHECKING:
    from radcore.pacs.archive import Archive

_URL = "RADCORE_PACS_URL"


@dataclass
class PacsUse:
    """One search or transfer. ``examinations`` are the UIDs of those it touched, and ``detail`` has only counts."""

    archive: "Archive"
    examinations: set[str] = field(default_factory=set)
    detail: str = ""


@dataclass(frozen=True)
class Pacs:
    """The archive as one user may use it, with the study that they have open, if any.

    Only the command gives a ``url``, as whoever runs it. A page or a job reaches the one that the operator named.
    """

    user: User = LOCAL_USER
    study: Study | None = None
    url: str = field(default="", repr=False)

    @property
    def is_offered(self) -> bool:
        return bool(self._root) and self.user.may(Right.USE_PACS)

    @property
    def _root(self) -> str:
        return self.url or os.environ.get(_URL, "").strip()

    def require(self) -> None:
        self.user.require(Right.USE_PACS, "use the PACS")
        if not self._root:
            raise Refusal("no-pacs", "The PACS", "None is named.", f"Whoever runs radcore sets {_URL}.")

    @contextmanager
    def using(self, action: str, *examinations: str, patient: str | None = None) -> Iterator[PacsUse]:
        """Enters the use in the workspace's trail before it starts and when it ends, and in the study's trail.

        What was typed is entered nowhere, since it may be a name.
        """
        from radcore.pacs.archive import Archive  # its libraries are slow to import
        from radcore.pacs.connection import Connection

        if self.study:
            self.study.require(Role.READ)
        entry = {"use": new_token(), "user": self.user.label, "study": self.study and self.study.id, "action": action}
        record_use(entry | {"outcome": "started", "examinations": sorted(examinations)})
        use, outcome = None, "interrupted"
        try:
            self.require()
            with closing(Archive(Connection.to(self._root))) as archive:
                yield (use := PacsUse(archive, set(examinations)))
            outcome = "done"
        except Refusal as refusal:
            outcome = f"failed: {refusal.finding.code}"
            raise
        finally:
            touched, detail = (use.examinations, use.detail) if use else (set(examinations), "")
            record_use(entry | {"outcome": outcome, "examinations": sorted(touched), "detail": detail})
            if self.study:
                with suppress(Refusal):  # the study has gone meanwhile, and the workspace's trail has the entry
                    self.study.record(action, patient, "; ".join(filter(None, (detail, outcome * (outcome != "done")))))

"""Problems as values, and the one exception that carries them to a user."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum


class Severity(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class Finding:
    """What is wrong with ``subject`` (a file, case, column or setting) and what to do about it.

    The text is plain, never markup: it quotes users' file names and cell values.
    """

    code: str
    severity: Severity
    subject: str
    message: str
    remedy: str = ""

    def __str__(self) -> str:
        text = f"{self.message} {self.remedy}".strip()
        return f"{self.subject}: {text}" if self.subject else text

    def reworded(self, old: str, new: str) -> "Finding":
        """To name a file as the user knows it, and not by its place on the server."""
        return replace(self, subject=self.subject.replace(old, new), message=self.message.replace(old, new))

    def without_options(self) -> "Finding":
        """For a page, which has fields where a remedy names the command's options."""
        return replace(self, remedy="") if " --" in self.remedy else self


def warn_of(findings: Iterable[Finding]) -> None:
    """How a function of the Python API tells its caller of all but notes."""
    for finding in findings:
        if finding.severity is not Severity.NOTE:
            warnings.warn(str(finding), stacklevel=3)


class Refusal(Exception):
    """Input that radcore will not turn into numbers. Every front shows it as a message, without a traceback."""

    def __init__(self, code: str, subject: str, message: str, remedy: str = "") -> None:
        super().__init__(code, subject, message, remedy)
        self.finding = Finding(code, Severity.ERROR, subject, message, remedy)

    @staticmethod
    def of(finding: Finding) -> "Refusal":
        return Refusal(finding.code, finding.subject, finding.message, finding.remedy)

    def __str__(self) -> str:
        return str(self.finding)


def raise_first_error(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.severity is Severity.ERROR:
            raise Refusal.of(finding)


class ChoiceNeeded(Refusal):
    """The input holds several candidates, and picking one silently could be wrong."""

    def __init__(self, code: str, subject: str, message: str, remedy: str = "", options: Sequence[str] = ()) -> None:
        super().__init__(code, subject, message, remedy)
        self.options = tuple(options)

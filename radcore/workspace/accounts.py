"""Which account of a sign-in provider each e-mail address belongs to. The operator may edit the file at any time."""

import tomllib
from functools import lru_cache
from typing import NamedTuple

import tomli_w

from radcore.domain.findings import Refusal
from radcore.workspace.folder import PRIVATE_FOLDER, workspace_root

ACCOUNTS_FILE = "accounts.toml"


class Account(NamedTuple):
    """What OpenID Connect promises never to give to another person, unlike an address."""

    issuer: str
    subject: str


def bound_accounts() -> dict[str, Account]:
    """By address, in lower case."""
    try:
        return _parsed(_text())
    except (OSError, ValueError, TypeError) as error:
        remedy = "Whoever runs radcore must mend it: each address stands once, with an issuer and a subject in quotes."
        reason = error.strerror if isinstance(error, OSError) else error
        raise Refusal("accounts-unreadable", ACCOUNTS_FILE, f"It cannot be read: {reason}.", remedy) from None


def bind(address: str, account: Account) -> None:
    """Adds to the file's text, so that the operator's comments stay."""
    workspace_root().mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    path = workspace_root() / ACCOUNTS_FILE
    draft = path.with_suffix(".new")
    draft.touch(0o600)
    draft.write_text(f"{_text()}\n{tomli_w.dumps({address: account._asdict()})}".lstrip(), encoding="utf-8")
    draft.replace(path)


def _text() -> str:
    try:
        return (workspace_root() / ACCOUNTS_FILE).read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""


@lru_cache(maxsize=1)
def _parsed(text: str) -> dict[str, Account]:
    accounts: dict[str, Account] = {}
    for address, entry in tomllib.loads(text).items():
        account = Account(**entry)
        if address.lower() in accounts or not all(isinstance(part, str) for part in account):
            raise ValueError(f"see {address}")
        accounts[address.lower()] = account
    return accounts

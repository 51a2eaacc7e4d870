"""Who is let in on a provider's word, and for how long. Sign-ins live in the server, so that it can end one."""

import hashlib
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from radcore.domain.findings import Refusal
from radcore.services.access import Right, User, checked_email
from radcore.services.server.exposure import SignInSettings
from radcore.services.studies.lifecycle import list_studies
from radcore.workspace.accounts import ACCOUNTS_FILE, Account, bind, bound_accounts
from radcore.workspace.folder import require_local_workspace, workspace_root

_VERIFYING_CLAIMS = ("email_verified", "xms_edov")  # the second is Microsoft Entra's
_binding = threading.Lock()


@dataclass(eq=False)
class SignIn:
    """One browser's sign-in. Its cookie holds ``key`` and nothing else; ``farewell`` is where signing out leads."""

    user: User
    account: Account
    settings: SignInSettings
    farewell: str
    key: str = field(default_factory=secrets.token_urlsafe)
    started: float = field(default_factory=time.time)
    used: float = field(default_factory=time.time)

    @property
    def id(self) -> str:
        """Tells it from any other, and unlike ``key`` opens nothing."""
        return hashlib.sha256(self.key.encode()).hexdigest()

    @property
    def is_live(self) -> bool:
        now, limits = time.time(), self.settings
        if now - self.started > limits.session_hours * 3600 or now - self.used > limits.idle_minutes * 60:
            self.end()
        return self.key in _sign_ins

    def note_use(self) -> None:
        if self.is_live:
            self.used = time.time()

    def end(self) -> None:
        _sign_ins.pop(self.key, None)


_sign_ins: dict[str, SignIn] = {}


def find_sign_in(key: str) -> SignIn | None:
    """It has also ended if its address is no longer bound to its account."""
    found = _sign_ins.get(key)
    with suppress(Refusal):  # a slip in editing the file stops new sign-ins, and nobody's work
        # The file is empty or away for a moment while an editor saves it.
        if found and (bound := bound_accounts()) and bound.get(found.user.label) != found.account:
            found.end()
    return found if found and found.is_live else None


def start_sign_in(claims: Mapping[str, Any], settings: SignInSettings, farewell: str = "/") -> SignIn:
    """``claims`` are those of an ID token that has been checked."""
    require_local_workspace()
    account = _account_in(claims)
    with _binding:
        bound = _address_of(account)
        user = User(bound or _unclaimed_address(claims, account), str(claims.get("name") or ""))
        if not list_studies(user):
            user.require(Right.ENTER, "use this radcore, as you are a member of no study")
        if not bound:
            bind(user.label, account)
    for key in list(_sign_ins):
        find_sign_in(key)  # forgets those that have run out
    sign_in = SignIn(user, account, settings, farewell)
    _sign_ins[sign_in.key] = sign_in
    return sign_in


def needs_verdict(claims: Mapping[str, Any]) -> bool:
    """Whether the account has no address here yet, and ``claims`` do not say if it has a verified one."""
    return not (claims.get("email") and _verdicts(claims)) and _address_of(_account_in(claims)) is None


def notes_for_operator(has_data_roots: bool) -> Iterator[str]:
    """Whom the server will turn away, though the operator may not mean it to."""
    for right in Right:
        for entry in sorted(right.entries - right.holders):
            domains = "" if right is Right.ADMINISTER_ALL else ", or a whole domain as @example.org"
            yield f"{entry} in {right.value} names nobody. Write e-mail addresses{domains}."
    if not Right.ENTER.holders:
        yield f"{Right.ENTER.value} names nobody, so only members may enter, and only administrators start studies."
    if has_data_roots and not Right.READ_DATA_ROOTS.holders:
        yield f"{Right.READ_DATA_ROOTS.value} names nobody, so only administrators may import from the data roots."
    if not bound_accounts():
        yield (
            "No address is bound to an account yet. If your provider sends neither email_verified nor Entra's "
            f"xms_edov, nobody can enter until you bind them in {workspace_root() / ACCOUNTS_FILE}: see "
            '"Whose address it is" in docs/deployment.md.'
        )


def _account_in(claims: Mapping[str, Any]) -> Account:
    return Account(str(claims["iss"]), str(claims["sub"]))


def _verdicts(claims: Mapping[str, Any]) -> list[bool]:
    return [str(claims[name]).lower() in ("true", "1") for name in _VERIFYING_CLAIMS if claims.get(name) is not None]


def _address_of(account: Account) -> str | None:
    addresses = [address for address, holder in bound_accounts().items() if holder == account]
    if len(addresses) > 1:
        raise _needs_binding("several-addresses", f"Your account is bound to {' and '.join(addresses)}.", account)
    return next(iter(addresses), None)


def _unclaimed_address(claims: Mapping[str, Any], account: Account) -> str:
    email = str(claims.get("email") or "")
    if doubt := _doubt_about(email, _verdicts(claims)):
        message = f"Your account has no verified e-mail address, and access to studies is given by that. {doubt}"
        raise _needs_binding("unverified-email", message, account)
    address = checked_email(email)
    if address in bound_accounts():
        raise _needs_binding("address-taken", f"{address} belongs to another account here.", account)
    return address


def _doubt_about(email: str, verdicts: list[bool]) -> str | None:
    if not email:
        return "Your organisation's sign-in service gives no address."
    if not email.isascii():  # two different addresses could be the same in lower case
        return f"{email} has characters outside ASCII."
    if not verdicts:
        return f"Your organisation's sign-in service does not say whether {email} is verified."
    return None if all(verdicts) else f"Your organisation's sign-in service says that {email} is not verified."


def _needs_binding(code: str, message: str, account: Account) -> Refusal:
    remedy = (
        f"Ask whoever runs radcore to bind your address in {ACCOUNTS_FILE}, as docs/deployment.md describes, and "
        "give them these lines:\n\n"
        f'issuer = "{account.issuer}"\nsubject = "{account.subject}"'
    )
    return Refusal(code, "", message, remedy)

"""Storing one object in the archive, unless it is there."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radcore.pacs.archive import Archive


class DeliveryState(StrEnum):
    SENT = "sent"
    THERE = "already in the PACS"
    REFUSED = "refused by the PACS"
    HELD_BACK = "not sent"


@dataclass(frozen=True)
class Delivery:
    name: str
    state: DeliveryState
    reason: str = ""

    @property
    def has_arrived(self) -> bool:
        return self.state in (DeliveryState.SENT, DeliveryState.THERE)

    def __str__(self) -> str:
        return f"{self.name}: {self.state}{self.reason and f', as {self.reason}'}."


def deliver(archive: "Archive", name: str, uids: tuple[str, str, str], make: Callable[[], Any]) -> Delivery:
    """``uids`` are those of the study, the series and the instance that ``make`` gives."""
    if archive.holds(*uids):
        return Delivery(name, DeliveryState.THERE)
    reason = archive.store(make())
    return Delivery(name, DeliveryState.REFUSED if reason else DeliveryState.SENT, reason)


def summary_of(deliveries: Sequence[Delivery]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in Counter(one.state for one in deliveries).items())

"""Table 1 of a user's table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from radcore.domain.findings import warn_of
from radcore.stats.table_one import TableOne, table_one
from radcore.tables.description import Described, described_dataset
from radcore.tables.follow_up import time_request
from radcore.tables.read import Joined, TableSource

if TYPE_CHECKING:
    import pandas as pd


def table_one_of(described: Described) -> TableOne:
    return table_one(described.dataset, described.followed)


def summarize(
    table: TableSource,
    by: str | None = None,
    *,
    outcome: str | None = None,
    positive: str | int | None = None,
    time: str | None = None,
    horizons: float | Sequence[float] | None = None,
    time_unit: str | None = None,
    competing: str | int | None = None,
    start: str | None = None,
    last_seen: str | None = None,
    patient: str | None = None,
    variables: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    join: Joined = None,
) -> "pd.DataFrame":
    """Table 1 of a DataFrame or a file, in the groups of the column ``by``. Its ``attrs`` hold the footnote.

    With the status ``outcome`` and its ``time``, it also has the events, the follow-up and the risk by each horizon.
    """
    import pandas as pd

    described = described_dataset(
        table,
        by,
        outcome=outcome,
        positive=None if positive is None else str(positive),
        time=time_request(time, time_unit, horizons, competing, start, last_seen),
        patient=patient,
        variables=variables,
        ignore=ignore,
        join=join,
    )
    warn_of(described.findings)
    summary = table_one_of(described)
    frame = pd.DataFrame(summary.values(), columns=summary.header).astype({"Missing": "Int64"})
    frame.attrs["note"] = summary.note
    return frame

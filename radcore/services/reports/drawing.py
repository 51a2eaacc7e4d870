"""Processes that draw a report's figures. They load matplotlib ahead, as while the model is still being trained."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from radcore.figures.chart import FULL_WIDTH, Axis, Chart
from radcore.report.layout import Drawing, Mapper, draw
from radcore.services.pools.workers import Workers, core_count

_MOST_PROCESSES = 4  # a report has about twenty figures


@contextmanager
def drawing_ahead(jobs: int | None) -> Iterator[Mapper]:
    count = min(core_count() if jobs is None else jobs, _MOST_PROCESSES)
    if count < 2:
        yield map
        return
    with ThreadPoolExecutor(1) as background, Workers(count, isolated=True) as workers:
        blanks = workers.map(draw, [Drawing(Chart("", Axis(), Axis(), ()), FULL_WIDTH)] * count)
        loaded = background.submit(lambda: list(blanks))

        def mapper(function: Callable[[Any], Any], drawings: Sequence[Any]) -> Iterable[Any]:
            loaded.result()
            return workers.map(function, drawings)

        try:
            yield mapper
        finally:
            loaded.exception()  # or a process could start after the others have been ended

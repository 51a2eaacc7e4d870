"""One lesion's contours while someone draws them."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from radcore.domain.contours import Contour, Contours
from radcore.domain.findings import Refusal
from radcore.domain.images import Mask, Volume
from radcore.domain.regions import MaskOrigin
from radcore.imaging.orientation import Turn


class ContourDraft:
    """``contours`` are those on the screen, and ``accepted`` those that a person last accepted.

    ``scans`` are whole, by series. ``store`` takes contours as they are accepted, and may refuse them. ``check``
    refuses once the user may no longer see the scans.
    """

    def __init__(
        self,
        scans: Mapping[str, Volume],
        accepted: Contours | None = None,
        store: Callable[[Contours], object] = lambda _: None,
        check: Callable[[], object] = lambda: None,
    ) -> None:
        self.scans, self.check, self._store = scans, check, store
        self.accepted: Contours = dict(accepted or {})
        self.contours: Contours = self.accepted
        self._changes = Counter[str]()
        self._changing = threading.Lock()

    @property
    def is_edited(self) -> bool:
        return self.contours != self.accepted

    def mask(self, series: str) -> Mask:
        """Empty where nothing is drawn."""
        contour = self.contours.get(series)
        return contour.mask if contour else Mask.empty(self.scans[series].geometry)

    def changes_unseen_by(self, editor: str) -> int:
        """How often the contours have changed by another way than this editor, such as in another tab."""
        with self._changing:
            return self._changes.total() - self._changes[editor]

    def keep(self, drawn: Mapping[str, tuple[Mask, MaskOrigin]], accept: bool = False, editor: str = "") -> None:
        """Takes these series' masks, in any order of axes. If accepting is refused, they are still kept."""
        with self._changing:
            found = {**self.contours, **{series: self._contour(series, *one) for series, one in drawn.items()}}
            self.contours = {series: contour for series in self.scans if (contour := found.get(series))}
            self._changes[editor] += 1
            if accept and not self.contours:
                raise Refusal("no-contour", "", "There is no contour to accept.", "Draw one first.")
            if accept and self.is_edited:
                self._store(self.contours)
                self.accepted = self.contours

    def discard_edits(self) -> None:
        with self._changing:
            self.contours = self.accepted
            self._changes[""] += 1

    def _contour(self, series: str, mask: Mask, origin: MaskOrigin) -> Contour | None:
        """A mask that has not changed stays the same object, so that nothing is measured or stored again."""
        if not mask.count:
            return None
        grid = self.scans[series].geometry
        turned = Turn.towards(mask.geometry, grid.axes)(mask)
        mask = replace(turned, voxels=turned.voxels.copy(), geometry=grid)
        known = filter(None, (self.accepted.get(series), self.contours.get(series)))
        return next((one for one in known if one.covers_the_same(mask)), None) or Contour(mask, origin)

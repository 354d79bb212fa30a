"""Holding what the checks have found, until there is proof that it is over.

A check only gives signs of trouble. That it stops giving one proves nothing: the trouble may have spread beyond
recognition, or gone out of sight. So each sign comes with a gauge that reads its place against what that was before.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ..cadence import Cadence
from ..frame import Frame
from ..targets import Box, Observation
from . import limits
from .memory import Memory


class Reading(NamedTuple):
    excess_k: float  # how far the place is from what it was before, in the direction of the trouble
    view: int  # changes whenever this may no longer be the same object, seen in the same way


@dataclass(frozen=True)
class Sign:
    """What one check sees of one place."""

    kind: str
    box: Box
    delta_k: float
    size: float
    gauge: Callable[[], Reading | None]  # None when the place cannot be measured
    slack_k: float  # a reading up to this is normal
    detail: str = ""
    at_least: bool = False
    extent: tuple[float, float] = (0.0, 1.0)  # along the hull
    key: int | None = None  # names the place, for a check that follows its places itself


@dataclass
class _Finding:
    number: int
    first: Sign  # it knows best what the place was before
    latest: Sign  # it knows best where the trouble is
    anchor: Box | None  # the target's box at the latest sign
    first_s: float
    signed_s: float = 0.0
    present_s: float = 0.0
    signs: int = 0
    held: bool = False  # it has lasted, so from now on the gauges decide
    state: Literal["present", "normal", "unknown"] = "present"
    believed: Reading | None = None

    def box(self, anchor: Box | None) -> Box:
        return carried(self.latest.box, self.anchor, anchor) if anchor and self.anchor else self.latest.box

    def renew(self, sign: Sign, anchor: Box | None, now: float, sparse: bool) -> None:
        self.latest, self.anchor, self.state = sign, anchor, "present"
        self.signed_s = self.present_s = now
        self.signs += 1
        self.held |= sparse or (self.signs >= limits.HOLD_AFTER_SIGNS and now - self.first_s >= limits.HOLD_AFTER_S)
        if self.first.gauge() is None:
            self.first = sign
        self.believed = self.first.gauge()

    def measure(self, now: float) -> None:
        before, first, latest = self.believed, self.first.gauge(), self.latest.gauge()
        was_normal, self.state = self.state == "normal", "unknown"
        if not (before and first and latest):
            return
        # Steel does not cool while we blink. After a break in the view, only the same level shows the same object.
        leeway_k = max(limits.HOLD_LEEWAY_SHARE * before.excess_k, 0.6 * self.first.slack_k)
        if first.view != before.view and abs(first.excess_k - before.excess_k) > leeway_k:
            return
        self.believed = first
        excess = max(first.excess_k / self.first.slack_k, latest.excess_k / self.latest.slack_k)
        if excess <= 1 + was_normal:
            self.state = "normal"
        elif self.held and not was_normal:
            self.state, self.present_s = "present", now
            sign = -1 if self.latest.delta_k < 0 else 1
            delta_k = max(0.0, abs(self.latest.delta_k) + first.excess_k - before.excess_k)
            self.latest = replace(self.latest, delta_k=sign * max(delta_k, 0.01))
        elif was_normal:
            self.held = False  # only a new sign brings it back


class Findings:
    """Those of one track. A kind is reported as normal only when every place of that kind is proved so."""

    def __init__(self, cadence: Cadence) -> None:
        self._cadence = cadence
        self._kinds = Memory[str, list[_Finding]](limits.FORGET_S, cadence)
        self._numbers = itertools.count(1)

    def __bool__(self) -> bool:
        return bool(self._kinds.entries)

    @property
    def unsettled(self) -> bool:
        """Whether a place that was in trouble cannot be measured."""
        return any(finding.held and finding.state == "unknown" for finding in self._all())

    def update(self, frame: Frame, signs: Sequence[Sign], anchor: Box | None = None) -> None:
        """`anchor` is the box of the target that the places move with."""
        now, span = frame.time_s, self._cadence.span
        self._kinds.advance(frame)
        renewed = set()
        for sign in sorted(signs, key=lambda sign: -abs(sign.delta_k)):
            findings = self._kinds.keep(sign.kind, list)
            same = [finding for finding in findings if _same_place(finding, sign, anchor)]
            if not same:
                findings.append(_Finding(next(self._numbers), sign, sign, anchor, now))
            for finding in same or findings[-1:]:
                if finding.state == "normal" and now - finding.present_s > span(limits.RELAPSE_AFTER_S):
                    finding.number, finding.first = next(self._numbers), sign
                if finding.number not in renewed:
                    finding.renew(sign, anchor, now, self._cadence.sparse)
                    renewed.add(finding.number)

        for kind, findings in self._kinds.entries.items():
            for finding in findings:
                if finding.number not in renewed:
                    finding.measure(now)
            # What cannot be measured stays for as long as its kind is reported, so that the alert ends as lost.
            findings[:] = [
                one
                for one in findings
                if (one.held and one.state != "normal")
                or now - one.present_s <= span(limits.NORMAL_FOR_S if one.state == "normal" else limits.YOUNG_FOR_S)
            ]
            states = {finding.state for finding in findings}
            if "present" in states or states == {"normal"}:
                self._kinds.keep(kind)

    def present(self, anchor: Box | None = None) -> list[Sign]:
        """One sign for each place, with its box moved along."""
        signs = {
            id(one.latest): replace(one.latest, box=one.box(anchor)) for one in self._all() if one.state == "present"
        }
        return list(signs.values())

    def observations(self, track: int, anchor: Box | None = None) -> Iterator[Observation]:
        for kind, findings in self._kinds.entries.items():
            if findings and all(finding.state == "normal" for finding in findings):
                yield Observation(kind, False, track, findings[0].box(anchor))
            for finding in findings:
                if finding.state == "present":
                    sign, box = finding.latest, finding.box(anchor)
                    yield Observation(
                        kind, True, track, box, sign.delta_k, sign.detail, finding.number, sign.size, sign.at_least
                    )

    def _all(self) -> Iterator[_Finding]:
        return itertools.chain.from_iterable(self._kinds.entries.values())


def carried(part: Box, before: Box, after: Box) -> Box:
    """Move with the middle of the target's lower edge: masts come and go."""
    x = part.x + after.x - before.x + (after.w - before.w) // 2
    return part._replace(x=max(0, x), y=max(0, part.y + after.y + after.h - before.y - before.h))


def _same_place(finding: _Finding, sign: Sign, anchor: Box | None) -> bool:
    if sign.key is not None:
        return sign.key == finding.latest.key
    margin = 1 + (anchor or sign.box).length // 40
    return bool(finding.box(anchor).grown(margin, margin).overlap(sign.box))

"""How much of the ceiling is set aside for older trials, so that money buys finished ones.

An estimate that is too high only makes fewer trials run at once near the ceiling. One that is too
low leaves many half played. So every estimate errs high.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from abio_baselines.llm.chat import OutOfMoneyError
from abio_harness.paid.failures import Paused

PRIOR_RATIO = 5.0  # of real cost to forecast, assumed until some of an agent's trials have ended
TRIALS_TO_LEARN = 3
MARGIN = 1.5  # over the highest ratio seen


@dataclass
class Claim:
    """A trial under way: its forecast, and what its replies have cost so far."""

    rank: int
    expected_usd: float
    agent: str = ""
    expected_by_reply: Sequence[float] = ()
    """What each reply should cost. The last stands for any more."""
    limit_usd: float = math.inf
    waived_usd: float = 0.0
    """Charges of earlier runs that the limit does not cover, after `--retry-errors`."""
    cancelled: bool = False
    largest_reservation: float = 0.0
    paid_usd: float = 0.0
    _expected_so_far: float = 0.0
    _replies: int = 0

    def admits(self, usd: float, under_way: float, charged: float) -> bool:
        """Whether a reservation fits in the trial's limit now. It raises if it never will.

        `charged` is all that the ledger has against the trial, the reservations `under_way` too.
        """
        if self.cancelled:
            raise Paused("the trial has ended")
        own = self.paid_usd + under_way
        if max(own, charged - self.waived_usd) + usd <= self.limit_usd:
            return True
        if under_way:
            return False
        if own + usd > self.limit_usd:
            raise OutOfMoneyError(
                f"trial_cost_usd is reached: ${own:.4f} of ${self.limit_usd:g} is spent, and the"
                f" next request could cost ${usd:.4f}"
            )
        raise Paused(
            "failed or interrupted requests used up a trial's trial_cost_usd, so it is not scored:"
            " --retry-errors lets each unfinished trial be charged that much again"
        )

    def add_reply(self, usd: float) -> None:
        if steps := self.expected_by_reply:
            self._expected_so_far += steps[min(self._replies, len(steps) - 1)]
        self._replies += 1
        self.paid_usd += usd

    @property
    def ratio(self) -> float:
        """Real cost over forecast, were the trial to go on as it has begun."""
        expected = min(self._expected_so_far, self.expected_usd)
        return self.paid_usd / expected if expected else 0.0


class Allocation:
    """The claims of a sweep's trials. The gate's lock guards it."""

    def __init__(self) -> None:
        self.claims: dict[str, Claim] = {}  # by trial
        self._ended: Counter[str] = Counter()  # by agent
        self._highest_ratio: dict[str, float] = defaultdict(float)  # of those trials

    def claim(self, trial: str) -> Claim:
        """A request that belongs to no trial under way has an empty one."""
        return self.claims.get(trial) or Claim(0, 0.0)

    def release(self, trial: str) -> None:
        claim = self.claims.pop(trial)
        self._ended[claim.agent] += 1
        self._highest_ratio[claim.agent] = max(self._highest_ratio[claim.agent], claim.ratio)

    def set_aside(self, trial: str) -> float:
        """The dollars that the trials older than `trial` may still need."""
        if (own := self.claims.get(trial)) is None:
            return 0.0
        ratios = self._highest_ratio.copy()
        for claim in self.claims.values():
            prior = PRIOR_RATIO / MARGIN * (self._ended[claim.agent] < TRIALS_TO_LEARN)
            ratios[claim.agent] = max(ratios[claim.agent], claim.ratio, prior)
        return sum(
            min(
                max(0.0, MARGIN * ratios[claim.agent] * claim.expected_usd - claim.paid_usd)
                + claim.largest_reservation,
                max(0.0, claim.limit_usd - claim.paid_usd),
            )
            for claim in self.claims.values()
            if claim.rank < own.rank
        )

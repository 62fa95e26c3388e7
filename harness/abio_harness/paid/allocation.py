"""How much of the ceiling is set aside for older trials, so that money buys finished ones.

An estimate that is too high only makes fewer trials run at once near the ceiling. One that is too
low leaves many half played. So every estimate errs high.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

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
    largest_reservation: float = 0.0
    paid_usd: float = 0.0
    _expected_so_far: float = 0.0
    _replies: int = 0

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
            max(0.0, MARGIN * ratios[claim.agent] * claim.expected_usd - claim.paid_usd)
            + claim.largest_reservation
            for claim in self.claims.values()
            if claim.rank < own.rank
        )

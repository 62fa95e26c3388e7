"""What a trial is likely to cost, and the most that it can cost."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

from abio_baselines.llm.chat import Prompt, Usage
from abio_harness.paid.prices import Tariff, worst_usage

TYPICAL_REPLY_TOKENS = 300
TYPICAL_THINKING_TOKENS = 4000  # a reply, for a model that thinks
# The most that a turn's outcome, or a request to reply again, adds to the text of a bare Wait.
OUTCOME_TOKENS = 256


@dataclass
class Forecast:
    """One trial's cost, summed over the prompts of a rehearsal whose replies are all but empty."""

    tariff: Tariff
    token_ceiling: int | None = None
    resends_thinking: bool = False
    expected_usd: float = 0.0
    expected_by_reply: list[float] = field(default_factory=list)
    largest_prompt: int = 0  # expected tokens, with no thinking
    largest_with_thinking: int = 0
    worst_usd: float = 0.0
    first_prompt: Prompt | None = None
    _tokens: Counter[bool] = field(default_factory=Counter)  # by whether they are those of probes
    _thinking_usd: float = 0.0

    @property
    def thinking_usd(self) -> float:
        """The expected cost for a model that thinks. It scales with `expected_usd`."""
        brief_usd = sum(self.expected_by_reply)
        return self.expected_usd * self._thinking_usd / brief_usd if brief_usd else 0.0

    def join(self, other: "Forecast") -> None:
        """Add the cost of a teammate, whose replies fall between this model's."""
        pairs = zip_longest(self.expected_by_reply, other.expected_by_reply)
        self.expected_by_reply = [usd for pair in pairs for usd in pair if usd is not None]
        self.expected_usd += other.expected_usd
        self.worst_usd += other.worst_usd
        self._thinking_usd += other._thinking_usd

    def add(self, prompt: Prompt, attempts: int, reply_tokens: int, unseen_tokens: int = 0) -> None:
        """Count a prompt that may be tried `attempts` times, each with the same `max_tokens`.

        In a real trial each reply in it may be `reply_tokens` long, and it may hold
        `unseen_tokens` more of the model's own words, such as a summary.
        """
        self.add_typical(prompt, reply_tokens, unseen_tokens)
        self.add_worst(prompt, [prompt.max_tokens] * attempts, reply_tokens, unseen_tokens)

    def add_typical(
        self, prompt: Prompt, reply_tokens: int, unseen_tokens: int, is_probe: bool = False
    ) -> None:
        written = _replies_in(prompt) * min(reply_tokens, TYPICAL_REPLY_TOKENS)
        asked = prompt.estimated_tokens + written + unseen_tokens
        answer = min(prompt.max_tokens, TYPICAL_REPLY_TOKENS)
        thought = min(prompt.max_tokens - answer, TYPICAL_THINKING_TOKENS)
        resent = _replies_in(prompt) * thought * self.resends_thinking
        brief = Usage(input_tokens=asked, output_tokens=answer)
        thinking = Usage(input_tokens=asked + resent, output_tokens=answer + thought)
        self._tokens[is_probe] += brief.input_tokens + brief.output_tokens
        used = max(self._tokens[False], self._tokens[is_probe])  # Probes end with the episode.
        if used <= (self.token_ceiling or used):
            usd = self.tariff.cost(brief)
            self.expected_usd += usd
            self.expected_by_reply.append(usd)
            self.largest_prompt = max(self.largest_prompt, brief.input_tokens)
            self.largest_with_thinking = max(self.largest_with_thinking, thinking.input_tokens)
            self._thinking_usd += self.tariff.cost(thinking)

    def add_worst(
        self, prompt: Prompt, reply_limits: list[int], reply_tokens: int, unseen_tokens: int
    ) -> None:
        """`reply_limits` holds the `max_tokens` of each attempt."""
        size = len(prompt.text.encode()) + unseen_tokens
        size += _replies_in(prompt) * (reply_tokens + OUTCOME_TOKENS)
        for failed, limit in enumerate(reply_limits):
            self.worst_usd += self.tariff.most(
                worst_usage(size, len(prompt.messages) + 2 * failed, limit)
            )
            size += limit + OUTCOME_TOKENS


def _replies_in(prompt: Prompt) -> int:
    return sum(message.role == "assistant" for message in prompt.messages)

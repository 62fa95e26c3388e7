"""What a trial is likely to cost, and the most that it can cost."""

from dataclasses import dataclass

from abio_baselines.llm.chat import Prompt, Usage, estimate_tokens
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
    expected_usd: float = 0.0
    worst_usd: float = 0.0
    first_prompt: Prompt | None = None
    _expected_tokens: int = 0
    _brief_usd: float = 0.0
    _thinking_usd: float = 0.0

    @property
    def thinking_usd(self) -> float:
        """The expected cost for a model that thinks. It scales with `expected_usd`."""
        return self.expected_usd * self._thinking_usd / self._brief_usd if self._brief_usd else 0.0

    def add(self, prompt: Prompt, attempts: int, reply_tokens: int, unseen_tokens: int = 0) -> None:
        """Count a prompt that may be tried `attempts` times, each with the same `max_tokens`.

        In a real trial each reply in it may be `reply_tokens` long, and it may hold
        `unseen_tokens` more of the model's own words, such as a summary.
        """
        self.add_typical(prompt, reply_tokens, unseen_tokens)
        self.add_worst(prompt, [prompt.max_tokens] * attempts, reply_tokens, unseen_tokens)

    def add_typical(self, prompt: Prompt, reply_tokens: int, unseen_tokens: int) -> None:
        written = _replies_in(prompt) * min(reply_tokens, TYPICAL_REPLY_TOKENS)
        asked = estimate_tokens(prompt.text) + written + unseen_tokens
        brief, thinking = (
            Usage(input_tokens=asked, output_tokens=min(prompt.max_tokens, tokens))
            for tokens in (TYPICAL_REPLY_TOKENS, TYPICAL_REPLY_TOKENS + TYPICAL_THINKING_TOKENS)
        )
        self._expected_tokens += brief.input_tokens + brief.output_tokens
        if self._expected_tokens <= (self.token_ceiling or self._expected_tokens):
            usd = self.tariff.cost(brief)
            self.expected_usd += usd
            self._brief_usd += usd
            self._thinking_usd += self.tariff.cost(thinking)

    def add_worst(
        self, prompt: Prompt, rooms: list[int], reply_tokens: int, unseen_tokens: int
    ) -> None:
        """`rooms` holds the `max_tokens` of each attempt."""
        size = len(prompt.text.encode()) + unseen_tokens
        size += _replies_in(prompt) * (reply_tokens + OUTCOME_TOKENS)
        for failed, room in enumerate(rooms):
            self.worst_usd += self.tariff.most(
                worst_usage(size, len(prompt.messages) + 2 * failed, room)
            )
            size += room + OUTCOME_TOKENS


def _replies_in(prompt: Prompt) -> int:
    return sum(message.role == "assistant" for message in prompt.messages)

"""What a trial is likely to cost, and the most that its replies can."""

from dataclasses import dataclass

from abio_baselines.llm.chat import Prompt, Usage, estimate_tokens
from abio_harness.paid.prices import Tariff, worst_usage

TYPICAL_REPLY_TOKENS = 300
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

    def add(self, prompt: Prompt, attempts: int, reply_tokens: int, unseen_tokens: int = 0) -> None:
        """Count a prompt that may be tried `attempts` times.

        In a real trial each reply in it may be `reply_tokens` long, and it may hold
        `unseen_tokens` more of the model's own words, such as a summary.
        """
        replies = sum(message.role == "assistant" for message in prompt.messages)
        written = replies * min(reply_tokens, TYPICAL_REPLY_TOKENS)
        typical = Usage(
            input_tokens=estimate_tokens(prompt.text) + written + unseen_tokens,
            output_tokens=min(prompt.max_tokens, TYPICAL_REPLY_TOKENS),
        )
        self._expected_tokens += typical.input_tokens + typical.output_tokens
        if self._expected_tokens <= (self.token_ceiling or self._expected_tokens):
            self.expected_usd += self.tariff.cost(typical)
        size = len(prompt.text.encode()) + unseen_tokens
        for failed in range(attempts):
            longest = size + (replies + failed) * (reply_tokens + OUTCOME_TOKENS)
            usage = worst_usage(longest, len(prompt.messages) + 2 * failed, prompt.max_tokens)
            self.worst_usd += self.tariff.most(usage)

"""Noticing a server that silently drops part of a long prompt, as Ollama does."""

import re
from typing import NamedTuple

from abio_baselines.llm.chat import Prompt, Reply

_WORD = re.compile(r"[^\W_]+")
# Every tokeniser gives a word or a number at least one token. Half of that leaves no doubt.
LEAST_TOKENS_A_WORD = 0.5
FEWEST_WORDS = 20  # that the count must have missed


class PromptText(NamedTuple):
    parts: list[tuple[object, str]]
    """Each message or setting, with the text in it that a server must count."""
    is_kept: bool
    """Whether a later prompt that begins with these parts holds all of their tokens."""


def text_of_prompt(prompt: Prompt) -> PromptText:
    messages = ((message, message.content) for message in prompt.messages)
    # A side question has no schema, and is no part of the conversation.
    return PromptText([(prompt.schema, prompt.system), *messages], bool(prompt.schema))


class TruncationCheck:
    """Compares a server's count of each prompt's tokens with the fewest that it can hold."""

    def __init__(self) -> None:
        self._counted: dict[str, tuple[PromptText, int]] = {}  # each trial's last sound count

    def problem(self, trial: str, prompt: PromptText, reply: Reply) -> str | None:
        """The evidence that `reply` answers only a part of `prompt`, if there is any."""
        if reply.usage is None or reply.stop == "refusal":
            return None
        earlier, known = self._counted.get(trial, (prompt, 0))
        shared = len(earlier.parts)
        if not known or prompt.parts[:shared] != earlier.parts:
            known = shared = 0
        words = sum(len(_WORD.findall(text)) for _, text in prompt.parts[shared:])
        tokens, least = reply.usage.input_tokens, known + int(LEAST_TOKENS_A_WORD * words)
        if known and words < FEWEST_WORDS:  # Too few to judge, so let them add up.
            return None
        if tokens < least:
            return f"it counted {tokens:,} tokens in one that has at least {least:,}"
        if prompt.is_kept:
            self._counted[trial] = prompt, tokens
        return None

    def forget(self, trial: str) -> None:
        self._counted.pop(trial, None)

"""Noticing a server that silently drops part of a long prompt, as Ollama does."""

import re

from abio_baselines.llm.chat import Prompt, Reply

_WORD = re.compile(r"[^\W_]+")
# Every tokeniser gives a word or a number at least one token. Half of that leaves no doubt.
LEAST_TOKENS_A_WORD = 0.5
FEWEST_WORDS = 20  # that the count must have missed


class TruncationCheck:
    """Compares a server's count of each prompt's tokens with the fewest that it can hold."""

    def __init__(self) -> None:
        self._counted: dict[str, tuple[Prompt, int]] = {}  # the last sound count in each trial

    def problem(self, trial: str, prompt: Prompt, reply: Reply) -> str | None:
        """The evidence that `reply` answers only a part of `prompt`, if there is any."""
        if reply.usage is None or reply.stop == "refusal":
            return None
        earlier, known = self._counted.get(trial, (prompt, 0))
        texts = [message.content for message in prompt.messages]
        shared = len(earlier.messages)
        same_form = (prompt.system, prompt.schema) == (earlier.system, earlier.schema)
        if known and same_form and prompt.messages[:shared] == earlier.messages:
            added = texts[shared:]
        else:
            known, added = 0, [prompt.system, *texts]
        words = sum(len(_WORD.findall(text)) for text in added)
        tokens, least = reply.usage.input_tokens, known + int(LEAST_TOKENS_A_WORD * words)
        if known and words < FEWEST_WORDS:  # Too few to judge, so let them add up.
            return None
        if tokens < least:
            return f"it counted {tokens:,} tokens in one that has at least {least:,}"
        if prompt.schema:  # A side question is no part of the conversation.
            self._counted[trial] = prompt, tokens
        return None

    def forget(self, trial: str) -> None:
        self._counted.pop(trial, None)

"""Noticing a server that silently drops part of a long prompt, as Ollama does."""

from abio_baselines.llm.chat import Prompt
from abio_harness.common.terminal import warn

TELLING_GROWTH = 100  # characters, which any tokeniser must count as some tokens


class TruncationWatch:
    """Warns once for each model whose count of tokens stands still while a conversation grows."""

    def __init__(self) -> None:
        self._peaks: dict[str, tuple[Prompt, int]] = {}
        self._warned: set[str] = set()

    def see(self, model: str, trial: str, prompt: Prompt, tokens: int) -> None:
        if prompt.schema is None:  # A side question is no part of the conversation.
            return
        peak, most = self._peaks.get(trial, (prompt, 0))
        if tokens > most or prompt.messages[: len(peak.messages)] != peak.messages:
            self._peaks[trial] = prompt, tokens
        elif len(prompt.text) - len(peak.text) >= TELLING_GROWTH and model not in self._warned:
            self._warned.add(model)
            warn(
                f"abio: {model} may be truncating its prompts: one grew from {len(peak.text):,} to"
                f" {len(prompt.text):,} characters, and its server counted {most:,} tokens, then"
                f" {tokens:,}. Give the server a longer context (Ollama: OLLAMA_CONTEXT_LENGTH)."
            )

    def forget(self, trial: str) -> None:
        self._peaks.pop(trial, None)

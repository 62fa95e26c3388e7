"""How each provider is asked to think, and how its thinking is sent back to it."""

import hashlib
import json
import re

from abio_baselines.llm.chat import Prompt
from abio_harness.config.endpoint import Endpoint
from abio_harness.paid.responses import Json

LEAST_BUDGET = 1024  # tokens: Anthropic's minimum
# Only older models are listed, so a new one is asked in the current way.
_CANNOT_THINK = re.compile(r"claude-3-(?!7)|gpt-[34]|-chat-latest")
_TAKES_A_BUDGET = re.compile(r"claude-3-7|claude-[a-z]+-4(-[015]\b|-\d{8}|$)")
_OFF_BY_DEFAULT = re.compile(r"gpt-5\.[1-4](?!\d|-pro)")


def asks_for_thinking(endpoint: Endpoint) -> bool:
    """Chat Completions has no way to ask for a summary, or to send thinking back."""
    return endpoint.provider != "openai-chat" and not _CANNOT_THINK.search(endpoint.model_name)


def anthropic_thinking(endpoint: Endpoint, max_tokens: int) -> Json | None:
    if not asks_for_thinking(endpoint):
        return None
    if not _TAKES_A_BUDGET.search(endpoint.model_name):
        return {"type": "adaptive", "display": "summarized"}
    budget = max_tokens // 2
    return {"type": "enabled", "budget_tokens": budget} if budget >= LEAST_BUDGET else None


def openai_reasoning(endpoint: Endpoint) -> Json | None:
    effort = endpoint.effort or ("medium" if _OFF_BY_DEFAULT.search(endpoint.model_name) else None)
    summary = {"summary": "auto"} if asks_for_thinking(endpoint) else {}
    return summary | ({"effort": effort} if effort else {}) or None


def anthropic_messages(prompt: Prompt) -> tuple[list[Json], str]:
    """The messages to send, and the hash of the conversation to which a reply will be bound.

    The API rejects a thinking block if anything before it has changed since it was written. So
    once turns are dropped or summarised, the replies that followed them go back as text alone.
    """
    prefix = hashlib.sha256(prompt.system.encode())
    messages: list[Json] = []
    for message in prompt.messages:
        messages.append({"role": message.role, "content": message.content})
        if message.reasoning and message.reasoning.prefix_sha256 == prefix.hexdigest():
            messages[-1]["content"] = message.reasoning.items
        prefix.update(json.dumps(messages[-1]).encode())
    return messages, prefix.hexdigest()


def openai_input(prompt: Prompt) -> list[Json]:
    """The input items, with each reply's reasoning items and phases as they came."""
    items: list[Json] = []
    for message in prompt.messages:
        plain = {"type": "message", "role": message.role, "content": message.content}
        items += message.reasoning.items if message.reasoning else [plain]
    return items

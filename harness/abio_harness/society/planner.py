"""Asking a model for a plan: a fresh prompt within a hard limit, and a checked plan back."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import wait

from abio_baselines.llm.chat import Message, Prompt, Reply, RequestRejectedError
from abio_env.society.actions.operations import enabled_operations
from abio_env.tasks.dials import DialError
from abio_harness.common.threads import DaemonThreads
from abio_harness.society.driver import Driver, Json
from abio_harness.society.plans import Research, decision_from

Send = Callable[[Prompt, str, Callable[[str], list[str]]], Reply]

MOST_AT_ONCE = 32  # calls of one tick
_LEAST_ROOM = 2000  # characters that a context limit must leave for an agent's situation


_INSTRUCTIONS = """\
You plan about every {every} ticks, and remember nothing between plans but your research state and \
your records. Reply with one JSON object:
{{"research": {{"goal": "...", "hypothesis": "...", "progress": "...", "help_wanted": "...", \
"evidence": ["record ids"]}}, "plan": [{{"op": "...", "arguments": "{{...}}"}}]}}
Keep each research field under 400 characters. The plan holds at most {length} actions, replaces \
whatever is left of your last one, and runs one action a tick. `arguments` is the action's other \
keys, as a JSON object in a string."""


class ModelPlanner:
    """`send(prompt, label, audit)` returns the model's reply. `preamble` precedes the manual."""

    def __init__(self, send: Send, max_tokens: int, preamble: str = "") -> None:
        self.send, self.max_tokens, self.preamble = send, max_tokens, preamble

    def decide(self, driver: Driver, agents: Sequence[int]) -> list[Json]:
        prompts = [build_prompt(driver, agent, self.max_tokens, self.preamble) for agent in agents]
        pool = DaemonThreads(MOST_AT_ONCE)
        pairs = zip(agents, prompts, strict=True)
        calls = [pool.submit(self._decide, driver, *pair) for pair in pairs]
        wait(calls)  # even if one fails, so that replies that are paid for reach the ledger
        return [call.result() for call in calls]

    def _decide(self, driver: Driver, agent: int, prompt: Prompt) -> Json:
        world = driver.world
        own_words = [json.dumps(driver.research.get(agent)), driver.errors.get(agent, "")]
        # Anyone may quote these.
        own_words += [self.preamble, _instructions(driver), json.dumps(prompt.schema)]
        label = call_label(driver, agent)
        call: Json = {"label": label, "sha256": prompt.sha256, "prompt": prompt.messages[0].content}
        try:
            reply = self.send(prompt, label, lambda text: world.audit(agent, text, own_words))
            call["reply"] = reply.model_dump(mode="json")
        except RequestRejectedError as error:
            reply, call["reply"], call["rejection"] = None, None, str(error)
        return {"agent": agent, "call": call} | decision_from(reply, driver)


def call_label(driver: Driver, agent: int) -> str:
    """What the ledger calls an agent's request on this tick."""
    return f"tick{driver.world.tick}/agent{driver.dials.first_agent + agent}"


def build_prompt(driver: Driver, agent: int, max_tokens: int, preamble: str = "") -> Prompt:
    world, dials = driver.world, driver.dials
    system = "\n\n".join(filter(None, [preamble.strip(), world.manual(), _instructions(driver)]))
    schema = _schema(driver)
    fixed = len(Prompt(system, (Message("user", ""),), max_tokens, schema).text)
    if fixed + _LEAST_ROOM > dials.context_limit:
        raise DialError("context_limit", f"it must be at least {fixed + _LEAST_ROOM:,}")
    research = driver.research.get(agent, {})
    query = " ".join(note for note in research.values() if isinstance(note, str)).strip()
    situation = {"research": research, **world.view(agent)}
    if agent in driver.errors:
        situation["your_last_reply_failed"] = driver.errors[agent]
    text = _truncate(situation, world.recall(agent, query), dials.context_limit - fixed)
    # No later request starts with this message, so writing it to the cache could never pay.
    return Prompt(system, (Message("user", text),), max_tokens, schema, cache_messages=False)


def _instructions(driver: Driver) -> str:
    return _INSTRUCTIONS.format(every=driver.dials.plan_every, length=driver.dials.plan_length)


def _truncate(situation: Json, memories: Json, room: int) -> str:
    """Drop the least relevant memories, then the ends of the longest lists, then whole parts."""
    parts = situation | memories
    while len(text := json.dumps(parts, separators=(",", ":"))) > room:
        lists = [name for name in memories if parts.get(name)] or [
            name for name, part in parts.items() if isinstance(part, list) and part and name != "at"
        ]
        longest = max(lists or parts, key=lambda name: len(json.dumps(parts[name])))
        if lists:
            parts[longest] = parts[longest][:-1]
        else:
            del parts[longest]
    return text


def _schema(driver: Driver) -> Json:
    # Arguments travel as text, since strict schemas allow too few optional keys for 21 operations.
    def closed(**properties: Json) -> Json:
        form = {"properties": properties, "required": list(properties)}
        return {"type": "object", **form, "additionalProperties": False}

    text = {"type": "string"}
    notes = dict.fromkeys(Research.model_fields, text) | {
        "evidence": {"type": "array", "items": text}
    }
    step = closed(op=text | {"enum": list(enabled_operations(driver.world.dials))}, arguments=text)
    return closed(research=closed(**notes), plan={"type": "array", "items": step})

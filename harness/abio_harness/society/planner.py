"""A language model's macroturns: a fresh prompt within a hard limit, and a checked plan back."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic import Json as JsonText

from abio_baselines.llm.chat import Message, Prompt, RefusalError, Reply
from abio_env.society.actions.operations import enabled_operations
from abio_env.tasks.dials import DialError
from abio_env.yaml_file import explain
from abio_harness.society.driver import Driver, Json

Send = Callable[[Prompt, str, Callable[[str], list[str]]], Reply]

MOST_AT_ONCE = 32  # calls of one tick
_SMALLEST_PACKET = 2000  # characters that a context limit must leave for an agent's situation
_Note = Annotated[str, AfterValidator(lambda text: text[:400])]

_INSTRUCTIONS = """\
You plan about every {every} ticks, and remember nothing between plans but your research state and \
your records. Reply with one JSON object:
{{"research": {{"goal": "...", "hypothesis": "...", "progress": "...", "help_wanted": "...", \
"evidence": ["record ids"]}}, "plan": [{{"op": "...", "arguments": "{{...}}"}}]}}
Keep each research field under 400 characters. The plan holds at most {length} actions, replaces \
whatever is left of your last one, and runs one action a tick. `arguments` is the action's other \
keys, as a JSON object in a string."""


class Research(BaseModel):
    goal: _Note = ""
    hypothesis: _Note = ""
    progress: _Note = ""
    help_wanted: _Note = ""
    evidence: Annotated[list[_Note], AfterValidator(lambda ids: ids[:16])] = []


class Step(BaseModel):
    """A model that is not held to the schema may write the action's keys in place."""

    model_config = ConfigDict(extra="allow")

    op: str
    arguments: Annotated[
        dict[str, Any] | JsonText[dict[str, Any]], BeforeValidator(lambda given: given or {})
    ] = {}


class Answer(BaseModel):
    research: Research
    plan: list[Step]


class ModelPlanner:
    """`send(prompt, label, audit)` returns the model's reply."""

    def __init__(self, send: Send, max_tokens: int) -> None:
        self.send, self.max_tokens = send, max_tokens

    def decide(self, driver: Driver, agents: Sequence[int]) -> list[Json]:
        prompts = [build_prompt(driver, agent, self.max_tokens) for agent in agents]
        # Leaving the block waits for every call, so replies that are paid for reach the ledger.
        with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
            return list(pool.map(lambda *pair: self._decide(driver, *pair), agents, prompts))

    def _decide(self, driver: Driver, agent: int, prompt: Prompt) -> Json:
        world = driver.world
        own_words = [json.dumps(driver.research.get(agent)), driver.errors.get(agent, "")]
        own_words += [_instructions(driver), json.dumps(prompt.schema)]  # anyone may quote these
        label = f"tick{world.tick}/agent{driver.dials.first_agent + agent}"
        reply = self.send(prompt, label, lambda text: world.audit(agent, text, own_words))
        if reply.stop == "refusal":
            raise RefusalError(reply.category)
        call = {"label": label, "sha256": prompt.sha256, "prompt": prompt.messages[0].content}
        decision = {"agent": agent, "call": call | {"reply": reply.model_dump(mode="json")}}
        try:
            return decision | read_plan(reply, driver)
        except ValueError as error:
            return decision | {"plan": [], "error": str(error)[:300]}


def read_plan(reply: Reply, driver: Driver) -> Json:
    """The research state and the actions. The world judges each action's arguments in its turn."""
    if reply.stop == "cut_off":
        raise ValueError("the reply was cut off: write less")
    text = reply.text
    try:
        answer = Answer.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1])
    except ValidationError as failure:
        key, cause = explain(failure, Answer)
        raise ValueError(f"{'.'.join(map(str, key)) or 'reply'}: {cause}") from None
    if len(answer.plan) > driver.dials.plan_length:
        raise ValueError(f"the plan has over {driver.dials.plan_length} actions")
    if any(step.op not in enabled_operations(driver.world.dials) for step in answer.plan):
        raise ValueError("the plan has an op that is not in the manual")
    plan = [{**(step.model_extra or {}), **step.arguments, "op": step.op} for step in answer.plan]
    return {"research": answer.research.model_dump(), "plan": plan}


def build_prompt(driver: Driver, agent: int, max_tokens: int) -> Prompt:
    world, dials = driver.world, driver.dials
    system, schema = f"{world.manual()}\n\n{_instructions(driver)}", _schema(driver)
    fixed = len(Prompt(system, (Message("user", ""),), max_tokens, schema).text)
    if fixed + _SMALLEST_PACKET > dials.context_limit:
        raise DialError("context_limit", f"it must be at least {fixed + _SMALLEST_PACKET:,}")
    research = driver.research.get(agent, {})
    query = " ".join(note for note in research.values() if isinstance(note, str)).strip()
    packet = {"research": research, **world.view(agent)}
    if agent in driver.errors:
        packet["your_last_reply_failed"] = driver.errors[agent]
    text = _fit(packet, world.recall(agent, query), dials.context_limit - fixed)
    return Prompt(system, (Message("user", text),), max_tokens, schema)


def _instructions(driver: Driver) -> str:
    return _INSTRUCTIONS.format(every=driver.dials.plan_every, length=driver.dials.plan_length)


def _fit(packet: Json, memories: Json, room: int) -> str:
    """Drop the least relevant memories, then the ends of the longest lists, then whole parts."""
    parts = packet | memories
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

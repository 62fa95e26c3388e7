"""From a model's reply to its decision. Playing and verifying both read it here."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic import Json as JsonText

from abio_baselines.llm.chat import RefusalError, Reply
from abio_env.lab.actions.reading import json_objects, split_thinking
from abio_env.society.actions.operations import enabled_operations
from abio_env.yaml_file import explain
from abio_harness.society import first_reader
from abio_harness.society.driver import READER, Driver, Json

_Note = Annotated[str, AfterValidator(lambda text: text[:400])]


class Research(BaseModel):
    goal: _Note = ""
    hypothesis: _Note = ""
    progress: _Note = ""
    help_wanted: _Note = ""
    evidence: Annotated[list[_Note], AfterValidator(lambda ids: ids[:16])] = []


def _as_object(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Validate a step's arguments, with a plainer message than pydantic gives for a union."""
    try:
        return validate(given or {})
    except ValidationError:
        raise ValueError(
            f"write one JSON object of the action's other keys, or {{}}, not {given!r:.60}"
        ) from None


class PlannedAction(BaseModel):
    """A model that is not held to the schema may write the action's keys in place."""

    model_config = ConfigDict(extra="allow")

    op: str
    arguments: Annotated[dict[str, Any] | JsonText[dict[str, Any]], WrapValidator(_as_object)] = {}


class Answer(BaseModel):
    research: Research
    plan: list[PlannedAction]


def decision_from(reply: Reply | None, driver: Driver, reader: int = READER) -> Json:
    """A `plan` and `research`; or an empty plan, an `error`, and the kind of `failure`.

    A request that the provider rejected has no reply.
    """
    if reply is None:
        return _failed("rejected_requests", "the provider rejected the request")
    if reply.stop == "refusal":
        return _failed("refusals", str(RefusalError(reply.category)))
    try:
        return _read_plan(reply, driver, reader)
    except ValueError as error:
        return _failed("invalid_plans", str(error))


def _failed(failure: str, error: str) -> Json:
    return {"plan": [], "failure": failure, "error": error[:300]}


def _read_plan(reply: Reply, driver: Driver, reader: int) -> Json:
    """A reply's research and plan. The world checks each action's arguments when it is played."""
    if reply.stop == "cut_off":
        raise ValueError("the reply was cut off: write less")
    if reply.stop == "off_schema":
        raise ValueError("the reply did not match the schema")
    try:
        if reader == READER:
            answer = Answer.model_validate(_answer_in(reply.text))
        else:
            answer = Answer.model_validate_json(first_reader.plan_in(reply.text))
    except ValidationError as failure:
        key, cause = explain(failure, Answer)
        raise ValueError(f"{'.'.join(map(str, key)) or 'reply'}: {cause}") from None
    if len(answer.plan) > driver.dials.plan_length:
        raise ValueError(f"the plan has over {driver.dials.plan_length} actions")
    for step in answer.plan:
        if step.op not in enabled_operations(driver.world.dials):
            raise ValueError(f"the plan has an op that is not in the manual: {step.op!r:.60}")
    plan = [{**(step.model_extra or {}), **step.arguments, "op": step.op} for step in answer.plan]
    return {"research": answer.research.model_dump(), "plan": plan}


def _answer_in(text: str) -> Json:
    found = [each for each in json_objects(split_thinking(text).answer) if "plan" in each]
    if not found:
        raise ValueError("the answer has no JSON object with a plan")
    answer, *others = found
    if any(other != answer for other in others):
        raise ValueError("the answer has two plans: give one")
    for step in answer["plan"] if isinstance(answer["plan"], list) else ():
        if isinstance(step, dict) and isinstance(step.get("op"), str):
            step["op"] = step["op"].strip().lower()  # as the world takes it
            if isinstance(step.get("arguments"), str):
                step["arguments"] = _arguments_in(step["arguments"])
    return answer


def _arguments_in(text: str) -> Json | str:
    """The object that the text spells; or the text, for validation to complain of."""
    found = json_objects(text)
    return found[0] if len(found) == 1 else text

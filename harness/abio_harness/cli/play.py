"""`abio play`."""

import itertools
import json
import re
import secrets
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from abio_harness.cli.options import DialOption, parse_dials
from abio_harness.common.names import typed_path
from abio_harness.common.terminal import say

_HELP = """Type an action as JSON, or in short:
  measure m03    intervene r02 1.5    wait [3]    commit r05[, r07 ...]    quit"""
_MODES_HELP = "\nThe other modes:  hold m01 2.5    feed m01 0.4    release m01"
_THEORY_HELP = (
    "To commit a theory, type `commit @FILE`, or `commit` and then its lines and a full stop."
)


def command(
    task: Annotated[str, typer.Argument(help="A task from `abio list`.")],
    seed: Annotated[int | None, typer.Option(min=0, help="The world.  [default: random]")] = None,
    dial: DialOption = None,
) -> None:
    """Play one episode in the terminal, seeing what a language model sees."""
    import gymnasium as gym

    from abio_env.lab.actions.verbs import parse_text
    from abio_env.tasks.answers.theory import TheoryAnswer
    from abio_env.tasks.registry import get_task

    seed = secrets.randbelow(10**6) if seed is None else seed
    chosen, dials = get_task(task), parse_dials(dial)
    chosen.configure(**dials)
    with gym.make(gym.spec(chosen.env_id("text")), **dials) as env:
        observation, info = env.reset(seed=seed)
        kind = info["brief"]["answer"]["kind"]
        say(f"{observation}\n")
        help_ = f"{_HELP}\n{_THEORY_HELP}" if kind == TheoryAnswer.name else _HELP
        help_ += _MODES_HELP if "modes" in info["brief"] else ""
        say(help_, "dim")
        while "terminal_reason" not in info:
            try:
                line = input("\n> ").strip()
            except EOFError:
                line = "quit"
            if line.lower() in ("quit", "exit", "q"):
                say(f"Left unfinished. `--seed {seed}` gives this world again.")
                return
            if kind == TheoryAnswer.name and (line := _with_theory(line)) == "":
                continue
            action = as_json(line, kind)
            if parse_text(action) is None:  # a slip of the fingers should not cost a turn
                say(help_, "dim")
                continue
            observation, _, _, _, info = env.step(action)
            say(observation)
        key = env.get_wrapper_attr("truth")().get("key")
    say(f"\nScore {info['score']:.3f} ({info['terminal_reason']}), on seed {seed}.", "bold")
    if key is not None:
        say(f"The true theory:\n{key}" if "\n" in key else f"The answer was {json.dumps(key)}.")


def _with_theory(line: str) -> str:
    """A `commit` with its file's text, or the lines that follow. Empty if there is no theory."""
    verb, _, rest = line.partition(" ")
    if verb.lower() != "commit" or (rest and not rest.strip().startswith("@")):
        return line
    if rest:
        from abio_env.yaml_file import YamlError, read_text

        try:
            theory = read_text(typed_path(Path(), rest.strip()[1:].strip("\"'")))
        except YamlError as error:
            say(str(error))
            return ""
    else:
        theory = "".join(itertools.takewhile(lambda each: each.strip() != ".", sys.stdin))
    if not theory.strip():
        say("That theory is empty, so nothing was committed.")
        return ""
    return f"commit {theory}"


def as_json(line: str, answer_kind: str) -> str:
    """The short form as JSON. Anything else is returned as typed."""
    from abio_env.tasks.answers.kind import kind_named

    action: dict[str, Any]
    verb, _, rest = line.partition(" ")
    try:
        match [verb.lower(), *re.findall(r"""[^\s,\[\]"']+""", rest)]:
            case ["measure", probe]:
                action = {"probe": probe}
            case ["intervene", lever, value]:
                action = {"lever": lever, "value": float(value)}
            case ["hold" | "feed" as mode, lever, value]:
                verb, action = "intervene", {"lever": lever, "value": float(value), "mode": mode}
            case ["release", lever]:
                verb, action = "intervene", {"lever": lever, "mode": "release"}
            case ["wait"]:
                action = {}
            case ["wait", duration]:
                action = {"duration": int(duration)}
            case ["commit"] | ["commit", "null"]:
                action = {"answer": None}
            case ["commit", *_]:
                action = {"answer": kind_named(answer_kind).from_line(rest)}
            case _:
                return line
    except ValueError:
        return line
    return json.dumps({"verb": verb.lower(), **action})

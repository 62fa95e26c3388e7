"""Side questions to an agent, whose answers reach the record and nothing else."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from abio_baselines.llm.chat import TaintedPromptError
from abio_env.names import did_you_mean
from abio_env.tasks.setup import PLACEHOLDER
from abio_harness.common.values import describe, show
from abio_harness.config.spec import ProbeSpec
from abio_harness.trials.grid import Trial

_NAME = re.compile(r"[mr]\d+")
_CLAUSE_END = re.compile(r"[,.;:!?()\n]|\b(?:and|but|so|while|whereas|because)\b")
# A negated verb denies its whole clause. Any other negation denies the words after it.
_NEGATED = re.compile(
    r"^.*(?:\b(?:do|does|did|is|are|was|were|will|would|can) ?not|n['\u2019]t)\b.*"
    r"|\b(?:not|never|neither|nor|except|rather than|instead of)\b.*"
)


def filled(question: str, roles: Mapping[str, Any]) -> str:
    """The question with each `{role}` replaced by this world's name for it."""

    def name(match: re.Match[str]) -> str:
        if match[1] not in roles:
            hint = did_you_mean(match[1], roles) or f" (it has: {', '.join(roles) or 'none'})"
            raise ValueError(f"a probe asks about {match[0]}, which is no role of this task{hint}")
        value = roles[match[1]]
        return ", ".join(value) if isinstance(value, list) else str(value)

    return PLACEHOLDER.sub(name, question)


@dataclass(frozen=True)
class Key:
    """What a right answer to a probe says, and the words that would make one wrong."""

    text: str
    choices: set[str]

    def match(self, question: str, answer: str | None) -> float | None:
        """The Jaccard index over the words that count, so that saying everything does not pay."""
        if answer is None:
            return None
        wanted = _words(self.text)
        # Several words are those of a sentence to restate, which may itself be a prohibition.
        is_choice = sum(not _NAME.fullmatch(word) for word in wanted) <= 1
        said = _asserted(answer) if is_choice and _asserted(self.text) else _words(answer)
        names = {word for word in said - _words(question) if _NAME.fullmatch(word)}
        return len(said & wanted) / max(len(wanted | names | (said & self.choices)), 1)


def keys_of(trial: Trial, truth: Callable[[], Mapping[str, Any]]) -> dict[int, Key]:
    """The key of each probe that has one, by number. Here `{role}` may be a secret role."""
    keys = {}
    for number, probe in enumerate(trial.spec.probes):
        if probe.expect is None:
            continue
        texts = probe.expect if isinstance(probe.expect, dict) else {"": probe.expect}
        levels = [*map(show, trial.condition.values()), ""]
        if (level := next((level for level in levels if level in texts), None)) is None:
            raise ValueError(f"a probe's expect has no entry for {describe(trial.condition)}")
        roles: dict[str, list[str]] = {}
        world = truth()
        for part in (*world["molecules"], *world["reactions"]):
            if part["role"]:
                roles.setdefault(part["role"], []).append(part["name"])
        choices = _words(PLACEHOLDER.sub("", " ".join(texts.values())))
        keys[number] = Key(filled(texts[level], roles), choices)
    return keys


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _asserted(text: str) -> set[str]:
    """The words that no negation covers."""
    clauses = _CLAUSE_END.split(text.lower())
    return _words(" ".join(_NEGATED.sub("", clause) for clause in clauses))


class Prober:
    """Puts one episode's probes to its agent."""

    def __init__(
        self, probes: Sequence[ProbeSpec], brief: Mapping[str, Any], keys: Mapping[int, Key]
    ) -> None:
        self.keys = keys
        self.probes = [(probe, filled(probe.question, brief.get("roles", {}))) for probe in probes]
        self.records: list[dict[str, Any]] = []

    def ask(self, agent: Any, timing: str, turn: int) -> None:
        for number, (probe, question) in enumerate(self.probes):
            if probe.timing != timing:
                continue
            answer, error = None, None
            try:
                if hasattr(agent, "probe"):
                    answer = str(agent.probe(question))
                else:
                    error = "this agent does not answer probes"
            except TaintedPromptError:
                raise
            except Exception as failure:  # A failed probe must not change how the trial ends.
                error = f"{type(failure).__name__}: {failure}"
            asked: dict[str, object] = {"probe": number, "turn": turn, "timing": timing}
            asked["question"] = question
            if key := self.keys.get(number):
                asked |= {"expected": key.text, "match": key.match(question, answer)}
            self.records.append(asked | {"answer": answer, "error": error})

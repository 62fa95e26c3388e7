"""Side questions to an agent, whose answers reach the record and nothing else."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from abio_baselines.llm.chat import TaintedPromptError
from abio_env.yaml_file import did_you_mean
from abio_harness.spec import ProbeSpec

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def filled(question: str, roles: Mapping[str, Any]) -> str:
    """The question with each `{role}` replaced by this world's name for it."""

    def name(match: re.Match[str]) -> str:
        if match[1] not in roles:
            hint = did_you_mean(match[1], roles) or f" (it has: {', '.join(roles) or 'none'})"
            raise ValueError(f"a probe asks about {match[0]}, which is no role of this task{hint}")
        value = roles[match[1]]
        return ", ".join(value) if isinstance(value, list) else str(value)

    return PLACEHOLDER.sub(name, question)


class Prober:
    """Puts one episode's probes to its agent."""

    def __init__(self, probes: Sequence[ProbeSpec], brief: Mapping[str, Any]) -> None:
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
            asked = {"probe": number, "turn": turn, "timing": timing, "question": question}
            self.records.append(asked | {"answer": answer, "error": error})

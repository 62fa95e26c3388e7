"""Opaque names. A world's arrays are laid out in this order, so a slot gives nothing away."""

from collections.abc import Iterable
from dataclasses import dataclass

from abio_env.society.setting.scenario import Scenario
from abio_env.society.setting.seeds import Draw, generator, shuffled


@dataclass(frozen=True)
class Names:
    """`feedstocks` and `processes` are what agents read; `true_...` are the scenario's words."""

    agents: list[str]
    feedstocks: list[str]
    processes: list[str]
    true_feedstocks: list[str]
    true_processes: list[str]

    def structural_ids(self) -> dict[str, str]:
        """Each opaque name's structural id, for people who watch and never for agents."""
        ids = [f"feedstock:{name}" for name in self.true_feedstocks]
        ids += [f"process:{name}" for name in self.true_processes]
        return dict(zip(self.feedstocks + self.processes, ids, strict=True))


def draw_names(seed: int, scenario: Scenario, agents: Iterable[int]) -> Names:
    rng = generator(seed, Draw.NAMES)
    feedstocks, processes = list(scenario.map.feedstocks), scenario.chemistry.processes
    return Names(
        agent_names(agents),
        [f"m{slot:02}" for slot in range(len(feedstocks))],
        [f"r{slot:02}" for slot in range(len(processes))],
        [feedstocks[index] for index in shuffled(rng, len(feedstocks))],
        [processes[index] for index in shuffled(rng, len(processes))],
    )


def agent_names(numbers: Iterable[int]) -> list[str]:
    return [f"agent_{number}" for number in numbers]

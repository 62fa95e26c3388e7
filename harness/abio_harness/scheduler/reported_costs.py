"""The ceiling, for factories that make their own requests and report what each trial cost."""

from collections.abc import Iterator
from typing import Self

from abio_harness.config.spec import MeteredSpec
from abio_harness.paid.gate import Gate
from abio_harness.storage.run_folder import place_records
from abio_harness.storage.store import Store
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


class ReportedCosts:
    """The trials that may start. It runs dry while the next might pass the ceiling.

    A cost is known only afterwards. So an agent's first trial plays alone, and each later one is
    taken to cost as much as its dearest so far.
    """

    def __init__(self, store: Store, pending: Iterator[Trial], gate: Gate | None) -> None:
        spec = store.grid.spec
        self.spent_usd = 0.0
        self._ceiling, self._gate, self._pending = spec.cost_ceiling_usd or 0.0, gate, pending
        unmetered = (each for each in spec.agents if not isinstance(each, MeteredSpec))
        self._names = {each.name for each in unmetered if each.factory and self._ceiling}
        self._dearest: dict[str, float] = {}
        self._under_way: list[str] = []  # agents
        self._next: Trial | None = None
        for *_, record in place_records(store.folder, store.grid) if self._names else ():
            self.add(record)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Trial:
        self._next = trial = self._next or next(self._pending)
        if (name := trial.agent.name) in self._names:
            unknown = name not in self._dearest and name in self._under_way
            usd = self._dearest.get(name, 0.0)
            if unknown or (usd and self._committed() + usd > self._ceiling):
                raise StopIteration
            self._under_way.append(name)
            self._tell_gate()
        self._next = None
        return trial

    def add(self, record: Record) -> None:
        if record.agent in self._names:
            usd = record.cost_usd or 0.0
            self.spent_usd += usd
            self._dearest[record.agent] = max(usd, self._dearest.get(record.agent, 0.0))
            if record.agent in self._under_way:
                self._under_way.remove(record.agent)
            self._tell_gate()

    @property
    def reason_to_pause(self) -> str | None:
        if self._next is None:
            return None
        name = self._next.agent.name
        return (
            f"cost_ceiling_usd is reached: ${self._committed():.4f} of ${self._ceiling:g} is spent,"
            f" and {name} has reported ${self._dearest[name]:.4f} for a trial, so raise it to go on"
        )

    def _expected(self) -> float:
        return self.spent_usd + sum(self._dearest.get(name, 0.0) for name in self._under_way)

    def _committed(self) -> float:
        return self._expected() + (self._gate.ledger.total if self._gate else 0.0)

    def _tell_gate(self) -> None:
        if self._gate:
            self._gate.reported_usd = self._expected()

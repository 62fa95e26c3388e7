"""Which runs a board admits, and the file in which it remembers them."""

import hashlib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, PrivateAttr

from abio_harness.common.atomic import replacing
from abio_harness.common.values import canonical
from abio_harness.config.spec import LAWS
from abio_harness.config.suites import Suite, load_suite
from abio_harness.leaderboard.entries import Entry, entries_of
from abio_harness.report.baselines import is_on_public_worlds
from abio_harness.report.joined import JoinedRun
from abio_harness.scheduler.kinds import env_id_of
from abio_harness.scheduler.verify import regrade, verify
from abio_harness.storage.run_folder import Run
from abio_harness.trials.agents import plain_name
from abio_harness.trials.records import FORMAT, parse_stored


class Round(BaseModel):
    """Entries on one suite and one seed. The first sound run settles whichever is not given."""

    suite: str | None = None
    fingerprint: str | None = None  # a hash of the seed and of any private file
    is_public: bool = False
    worlds: int | None = None  # of each task and level
    entries: list[Entry] = []
    _folders: dict[str, Path] = PrivateAttr(default_factory=dict)  # of this command's entries

    def admit(self, run: Run, workers: int | None, is_baseline: bool = False) -> list[Entry]:
        """Add a run's agents, or raise ValueError saying why not. A known one is not replayed."""
        suite = self._suite_of(run)
        fingerprint = _fingerprint(run)
        if self.fingerprint not in (None, fingerprint):
            raise ValueError(
                "on another seed or laws than this round's (--new-round begins another)"
            )
        worlds = self.worlds or max(suite.trials, run.spec.trials)
        if run.spec.trials < worlds:
            raise ValueError(f"incomplete: it has {run.spec.trials} of the board's {worlds} worlds")
        folders = dict(self._folders)
        for name in () if is_baseline else run.spec.levels("agent"):
            if other := folders.get(plain_name(name)):
                raise ValueError(f"duplicated: {name} is entered from {other} too")
            folders[plain_name(name)] = run.folder
        _check_whole(run, suite)
        entries = list(entries_of(JoinedRun([regrade(run, workers)], worlds)))
        for entry in entries if is_baseline else ():
            entry.name, entry.is_baseline = f"{entry.name} (baseline)", True
        if not all(map(self._holds, entries)) and (problems := verify(run, workers).problems):
            raise ValueError(f"edited: {problems[0]}")
        for entry in entries:
            if self._named(entry.name) and not self._holds(entry):
                raise ValueError(f"duplicated: another {entry.name} is entered (see --remove)")
        self.entries += [entry for entry in entries if not self._named(entry.name)]
        self.suite, self.fingerprint, self.worlds = suite.name, fingerprint, worlds
        self.is_public = is_on_public_worlds(run)
        self._folders = folders
        return [kept for entry in entries if (kept := self._named(entry.name))]

    def remove(self, name: str) -> None:
        if (entry := self._named(name)) is None:
            raise ValueError(f"--remove: this round has no entry called {name}")
        self.entries.remove(entry)

    def _named(self, name: str) -> Entry | None:
        return next((e for e in self.entries if plain_name(e.name) == plain_name(name)), None)

    def _holds(self, entry: Entry) -> bool:
        kept = self._named(entry.name)
        return kept is not None and kept.results == entry.results

    def _suite_of(self, run: Run) -> Suite:
        if run.manifest.suite is None:
            raise ValueError("not a run of a suite")
        if self.suite not in (None, run.manifest.suite):
            raise ValueError(f"on another suite: {run.manifest.suite}, not {self.suite}")
        suite = load_suite(run.manifest.suite)
        dials = {k: v for k, v in run.spec.dials.items() if k != LAWS}
        played = dict(run.spec) | {"dials": dials, "trials": suite.trials}
        for key, value in suite.frozen().items():
            if played[key] != value:
                cause = "only a part of the suite" if key in ("task", "axes") else "edited"
                raise ValueError(f"{cause}: the manifest's {key} is not {suite.name}'s")
        return suite


class Board(BaseModel):
    format: int = FORMAT
    keeper: str = ""
    address: str = ""
    software: str = ""  # where a visitor gets abio-env
    rounds: list[Round] = [Round()]  # the last is open

    @staticmethod
    def path(site: Path) -> Path:
        """Outside the site, since scores world by world would hint at a private seed's answers."""
        return site.resolve().with_name(f"{site.resolve().name}.board.json")

    @classmethod
    def of(cls, site: Path) -> Self:
        path = cls.path(site)
        return parse_stored(path.read_bytes(), cls, str(path)) if path.exists() else cls()

    def save(self, site: Path) -> None:
        with replacing(self.path(site)) as file:
            Path(file.name).chmod(0o600)
            file.write(self.model_dump_json().encode())


def _fingerprint(run: Run) -> str:
    files = sorted(file.sha256 for file in run.manifest.files)
    return hashlib.sha256(canonical(["board", run.spec.seed, files]).encode()).hexdigest()


def _check_whole(run: Run, suite: Suite) -> None:
    """`verify` takes any version of a task. A suite that loads has the installed one frozen."""
    records = 0
    for trial, record in run.trials():
        records += 1
        if record.env_id != (frozen := env_id_of(trial)):
            raise ValueError(
                f"on another id: {trial} was played on {record.env_id:.100},"
                f" and {suite.name} has {frozen}"
            )
    if records < len(run.grid):
        raise ValueError(f"incomplete: {records:,} of {len(run.grid):,} trials")

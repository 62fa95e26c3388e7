"""The positive control: a scripted scientist who reads nothing but its own text view."""

import json
import random
import re
from collections.abc import Sequence

from abio_baselines.society.program_search import TRIAL_TICKS, ProgramSearch
from abio_baselines.society.recipe_search import RecipeSearch, SimpleRecipe
from abio_env.society.base import Json
from abio_env.society.state.layout import DIRECTIONS, EAST, SERVICES, SOUTH, TRAITS

_SAMPLE, _ARTIFACT = 0.25, 1.0  # of feedstock, as the manual says
_LOAD = 1.2  # to gather at a time, once the feedstock is settled
_IMPROVEMENT = 0.15  # in its trait, that is worth a new artifact
_GOOD_ENOUGH = 0.85
_TURN = 0.2  # the chance, at each move while exploring
_STEPS = dict(zip(DIRECTIONS, zip(EAST, SOUTH, strict=True), strict=True))


class ScientistPolicy:
    """One scientist for each agent. They share nothing, except through the world.

    With `listens` off they still publish, but ignore all that others found.
    """

    def __init__(self, seed: int = 0, listens: bool = True) -> None:
        self.seed, self.listens = seed, listens
        self._agents: list[ScriptedScientist] = []

    def act(self, texts: Sequence[str]) -> list[Json]:
        """Every agent's action. The first texts open with the manual."""
        self._agents = self._agents or [
            ScriptedScientist(text, self.seed, self.listens) for text in texts
        ]
        return [each.act(_view_in(text)) for each, text in zip(self._agents, texts, strict=True)]


def _view_in(text: str) -> Json:
    return dict(json.loads(text.rpartition("\n")[2]))


class ScriptedScientist:
    """Works at one service: climbs towards its trait, builds as it improves, tunes the program."""

    def __init__(self, first_text: str, seed: int, listens: bool) -> None:
        def listed(after: str) -> list[str]:
            return list(re.findall(rf"{after}: ([\w, ]+)\.", first_text)[-1].split(", "))

        view = _view_in(first_text)
        self.name, self.listens = view["you"], listens
        self.rng = random.Random(f"{seed} {self.name}")
        self.publishes = '"op": "publish"' in first_text and view["population"] > 1
        self.recipes = RecipeSearch(listed("Feedstocks"), listed("Processes"), self.rng)
        self.records: dict[SimpleRecipe, str] = {}  # the id of a record of each result
        self.recipe_of: dict[str, SimpleRecipe] = {}  # by record id
        self.unpublished: list[str] = []
        self.heading = DIRECTIONS[0]
        self.last: Json = {}
        # Agents start on different services, by their numbers, and so do those who work alone.
        services = listed("best artifact for each")
        first = int(self.name.removeprefix("agent_")) % len(services)
        self.services_left = services[first:] + services[:first]
        self._start_service(self.services_left.pop(0))

    def act(self, view: Json) -> Json:
        if "at" not in view:  # it is dead
            return {"op": "wait"}
        self._read(view)
        steps = (self._report, self._build, self._tune, self._experiment)
        self.last = next(filter(None, (step(view) for step in steps)), {"op": "wait"})
        return self.last

    def _start_service(self, service: str) -> None:
        self.trait = TRAITS[SERVICES.index(service)]
        self.programs = ProgramSearch(service, self.rng)
        self.artifact: Json = {}  # its newest for this service, as last seen
        self.built = 0.0  # that artifact's trait

    def _read(self, view: Json) -> None:
        for record in view["records"]:
            if (self.listens or record["author"] == self.name) and (recipe := _recipe_in(record)):
                self._note(record, recipe)
        for program in view["programs"] if self.listens else ():
            levels = [
                run["services"].get(self.programs.service, 0.0)
                for run in program.get("history", ())
                if (run["end"] or view["tick"]) - run["start"] >= TRIAL_TICKS
            ]
            self.programs.add_history(program["instructions"], levels)
        reasons = [outcome["reason"] for outcome in view.get("outcomes", ())]
        if any("no such record" in reason for reason in reasons) and self.last.get("op") == "build":
            del self.recipes.results[self.recipe_of[self.last["record"]]]  # too old: test it again
        self._follow_artifact(view)
        if self.built >= _GOOD_ENOUGH and self.programs.settled and self.services_left:
            self._start_service(self.services_left.pop(0))

    def _note(self, record: Json, recipe: SimpleRecipe) -> None:
        self.recipe_of[record["id"]] = recipe
        if "properties" in record:
            ours = record["kind"] == "result" and record["author"] == self.name
            if ours and self.publishes and recipe not in self.recipes.results:
                self.unpublished.append(record["id"])
            self.recipes.results[recipe], self.records[recipe] = record["properties"], record["id"]

    def _follow_artifact(self, view: Json) -> None:
        """Note the artifact that it has just built, and the program that now runs on it."""
        for artifact in filter(lambda artifact: artifact["yours"], view["artifacts"]):
            fresh = artifact["programmed_at"] == view["tick"] - 1
            if fresh and self.last.get("op") == "build" and artifact["at"] == view["at"]:
                recipe = self.recipe_of[self.last["record"]]
                self.artifact, self.built = artifact, self.recipes.results[recipe][self.trait]
            if artifact["id"] == self.artifact.get("id"):
                self.artifact = artifact
                if fresh and "program" in self.last:
                    self.programs.running = tuple(self.last["program"])

    def _report(self, view: Json) -> Json | None:
        """Test a waiting sample, or else publish a new result."""
        if view["untested_samples"]:
            return {"op": "test"}
        return {"op": "publish", "record": self.unpublished.pop()} if self.unpublished else None

    def _build(self, view: Json) -> Json | None:
        best = self.recipes.best(self.trait)
        if not best or self.recipes.results[best][self.trait] < self.built + _IMPROVEMENT:
            return None
        if fetching := self._fetch(view, best.feedstock, _ARTIFACT, _ARTIFACT):
            return fetching
        taken = [artifact["at"] for artifact in view["artifacts"]]
        if view["at"] in taken:
            free = [way for way in view["can_move"] if _cell_towards(view, way) not in taken]
            return self._move(free) if free else self._explore(view)
        program = list(self.programs.incumbent)
        return {"op": "build", "record": self.records[best], "program": program}

    def _tune(self, view: Json) -> Json | None:
        """Once a program's trial is over, go to the artifact and install the next one."""
        artifact, programs = self.artifact, self.programs
        if (
            not artifact
            or programs.settled
            or view["tick"] < artifact["programmed_at"] + TRIAL_TICKS
        ):
            return None
        if artifact not in view["artifacts"] and view["at"] == artifact["at"]:  # it has crumbled
            self.artifact, self.built = {}, 0.0
            return None
        if artifact not in view["artifacts"] or _chebyshev(view["at"], artifact["at"]) > 1:
            return self._towards(view, artifact["at"])
        program = programs.record_trial(artifact["services"])
        if program == programs.running:
            return None
        return {"op": "write_program", "artifact": artifact["id"], "program": list(program)}

    def _experiment(self, view: Json) -> Json | None:
        recipe = self.recipes.next_test(self.trait)
        if not recipe or self.built >= _GOOD_ENOUGH:
            return None
        load = _LOAD if len(recipe.processes) > 1 else _SAMPLE
        if fetching := self._fetch(view, recipe.feedstock, _SAMPLE, load):
            return fetching
        if not view["at_workspace"]:
            return {"op": "move", "direction": view["way_to_workspace"][0][0]}
        if self.recipe_of.get(view["draft"]) == recipe:
            return {"op": "operate"}
        steps = [{"process": process} for process in recipe.processes]
        return {"op": "propose_recipe", "inputs": [{"feedstock": recipe.feedstock}], "steps": steps}

    def _fetch(self, view: Json, feedstock: str, needed: float, load: float) -> Json | None:
        """Go for feedstock if it has less than is `needed`, and once there gather a `load`."""
        held, place = view["pack"].get(feedstock, 0.0), view["places"].get(feedstock)
        if place == view["at"] and held < load:
            return {"op": "harvest"}
        if held >= needed:
            return None
        return self._towards(view, place) if place else self._explore(view)

    def _towards(self, view: Json, goal: list[int]) -> Json:
        nearer = [
            way
            for way in view["can_move"]
            if _manhattan(_cell_towards(view, way), goal) < _manhattan(view["at"], goal)
        ]
        return self._move(nearer) if nearer else self._explore(view)

    def _explore(self, view: Json) -> Json:
        straight_on = self.heading in view["can_move"] and self.rng.random() > _TURN
        return self._move([self.heading] if straight_on else view["can_move"] or DIRECTIONS)

    def _move(self, ways: Sequence[str]) -> Json:
        self.heading = ways[int(self.rng.random() * len(ways))]
        return {"op": "move", "direction": self.heading}


def _recipe_in(record: Json) -> SimpleRecipe | None:
    """The record's recipe, if it is of the kind that a scientist makes."""
    inputs, steps = record.get("inputs", ()), record.get("steps", ())
    if len(inputs) != 1 or any(step["intensity"] != 1 for step in steps):
        return None
    return SimpleRecipe(inputs[0]["feedstock"], tuple(step["process"] for step in steps))


def _cell_towards(view: Json, way: str) -> list[int]:
    return [place + step for place, step in zip(view["at"], _STEPS[way], strict=True)]


def _manhattan(start: list[int], end: list[int]) -> int:
    return abs(start[0] - end[0]) + abs(start[1] - end[1])


def _chebyshev(start: list[int], end: list[int]) -> int:
    return max(abs(start[0] - end[0]), abs(start[1] - end[1]))

"""Scenario packages: a folder of YAML and one prompt, validated and hashed at every load."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from abio_env.names import did_you_mean
from abio_env.society.state.layout import FEEDSTOCKS, PROCESSES, SERVICES, TRAITS
from abio_env.tasks.dials import Share
from abio_env.yaml_file import YamlFile, read_text, read_yaml

BUNDLED = Path(__file__).parents[1] / "scenarios"
MANIFEST = "scenario.yaml"
WASTE = "waste"
MAX_PROMPT = 8000


def _matching(pattern: str, advice: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not (isinstance(value, str) and re.fullmatch(pattern, value)):
            raise ValueError(f"write {advice}, not {value!r:.60}")
        return value

    return BeforeValidator(check)


Name = Annotated[str, _matching("[a-z][a-z0-9_]{0,31}", "a name of up to 32 of a-z, 0-9 and _")]
Color = Annotated[str, _matching("#[0-9a-fA-F]{6}", 'a colour in quotes, such as "#8a7355"')]
Extent = Annotated[float, Field(ge=0.001, le=4)]
Side = Annotated[int, Field(ge=8, le=512)]
Matter = Literal["moisture", "nutrients", "contamination"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        """An optional key that is left blank is as good as left out."""
        if not isinstance(data, dict):
            return data
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        return {k: v for k, v in data.items() if v is not None or k not in optional}


class Terrain(Strict):
    """`moisture`, `nutrients` and `contamination` are the levels that it settles towards."""

    color: Color
    walkable: bool = True
    moisture: Share = 0.3
    nutrients: Share = 0.2
    contamination: Share = 0.05


class Feedstock(Strict):
    grows_on: Annotated[list[Name], Field(min_length=1)]
    cover: Annotated[float, Field(ge=1e-6, le=1)] = 0.3
    capacity: Annotated[float, Field(ge=0.1, le=100)] = 3.0
    regrowth: Annotated[float, Field(gt=0, le=0.1)] = 0.0015
    edible: bool = False


class Shape(Strict):
    terrain: Name
    shape: Literal["ellipse", "rectangle", "ring", "noise"] = "ellipse"
    at: tuple[Share, Share] = (0.5, 0.5)
    size: tuple[Extent, Extent] = (1, 1)
    fill: Share = 0.3  # of a ring's radius, or of the map under noise
    jitter: Share = 0.05


class Map(Strict):
    width: Side = 72
    height: Side = 54
    terrains: Annotated[dict[Name, Terrain], Field(min_length=1, max_length=16)]
    ground: Name
    paint: Annotated[list[Shape], Field(max_length=64)] = []
    feedstocks: Annotated[dict[Name, Feedstock], Field(min_length=1, max_length=FEEDSTOCKS)]
    workspaces: Annotated[list[tuple[Share, Share]], Field(min_length=1, max_length=64)]


class Reaction(Strict):
    process: Name
    reactant: Name
    product: Name
    rate: Annotated[float, Field(gt=0, le=100)]


class Chemistry(Strict):
    """With neither `seed` nor `reactions`, each world draws its own."""

    processes: Annotated[list[Name], Field(min_length=2, max_length=PROCESSES)]
    seed: Annotated[int, Field(ge=0)] | None = None
    route_steps: Annotated[int, Field(ge=2, le=PROCESSES)] | None = None
    reactions: Annotated[list[Reaction], Field(min_length=1, max_length=128)] | None = None

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if self.seed is not None and self.reactions:
            raise ValueError("give seed or reactions, not both")
        if self.route_steps and self.reactions:
            raise ValueError("route_steps is for a drawn network: give it or reactions, not both")
        if (self.route_steps or 0) > len(self.processes):
            raise ValueError("route_steps cannot be more than the number of processes")
        if len(set(self.processes)) < len(self.processes):
            raise ValueError("a process is listed twice")
        return self


class Disturbance(Strict):
    add: dict[Matter, Annotated[float, Field(ge=0, le=10)]] = {}
    remove: dict[Matter, Share] = {}
    damage: Share = 0.0
    radius: Annotated[float, Field(ge=0.01, le=4)] = 0.25


class Climate(Strict):
    day: Annotated[int, Field(ge=2, le=10**6)] = 512
    diffusion: dict[Matter, Annotated[float, Field(ge=0, le=0.25)]] = {}
    period: Annotated[int, Field(ge=1, le=10**6)] = 96
    disturbances: Annotated[dict[Name, Disturbance], Field(max_length=16)] = {}


class Service(Strict):
    full_at: Annotated[float, Field(ge=1e-6, le=1)]


class Manifest(Strict):
    """Each of the three big sections may instead be the name of a file that holds it."""

    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=100)]
    description: Annotated[str, Field(max_length=1000)] = ""
    prompt: str | None = None
    map: Map
    chemistry: Chemistry
    climate: Climate = Climate()
    services: Annotated[dict[str, Service], Field(min_length=1)]


_SECTIONS: dict[str, type[Strict]] = {"map": Map, "chemistry": Chemistry, "climate": Climate}


class Scenario(Manifest):
    """A manifest with its files read. `hash` covers what they mean, and so no comment."""

    prompt: str
    hash: str


def bundled_scenarios() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{MANIFEST}"))


def load_scenario(source: str | Path) -> Scenario:
    """Read and validate a scenario: a bundled one's name, a folder, or its `scenario.yaml`.

    Raises ValueError, naming the file, the line and the cause.
    """
    path = BUNDLED / source if source in bundled_scenarios() else Path(source).expanduser()
    if not path.exists():
        known = ", ".join(bundled_scenarios())
        raise ValueError(f"scenario {source} is neither a folder nor one of: {known}")
    path = path / MANIFEST if path.is_dir() else path
    if not path.resolve().is_relative_to(path.parent.resolve()):
        raise ValueError(f"{path}: links to a file outside the scenario's folder")
    top = read_yaml(path)
    files, parts = {}, {}
    for key, model in _SECTIONS.items():
        if isinstance(top.data, dict) and isinstance(top.data.get(key), str):
            files[key] = read_yaml(_named_file(top, key))
            parts[key] = files[key].validate(model)
    whole = YamlFile(top.source, top.data | parts, top.lines) if parts else top
    manifest = whole.validate(Manifest)
    for where, cause in _undefined_names(manifest):
        if where[0] in files:
            raise files[where[0]].error(where[1:], cause)
        raise top.error(where, cause)
    prompt = _read_prompt(top) if manifest.prompt else ""
    meaning = manifest.model_dump(mode="json", exclude={"description"})
    meaning["prompt"] = prompt
    if manifest.chemistry.route_steps is None:  # so that hashes from before this key still match
        del meaning["chemistry"]["route_steps"]
    digest = hashlib.sha256(json.dumps(meaning).encode()).hexdigest()
    return Scenario.model_validate(dict(manifest) | {"prompt": prompt, "hash": digest})


def scenario_files(folder: Path) -> list[Path]:
    """The files that the package in a folder is read from."""
    top = read_yaml(folder / MANIFEST)
    parts = top.data if isinstance(top.data, dict) else {}
    named = [key for key in (*_SECTIONS, "prompt") if isinstance(parts.get(key), str)]
    return [folder / MANIFEST, *(_named_file(top, key) for key in named)]


def _named_file(manifest: YamlFile, key: str) -> Path:
    """The file that a key names, which must lie in the scenario's folder."""
    folder, name = Path(manifest.source).parent, manifest.data[key]
    if "\0" in name or not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise manifest.error([key], f"{name!r} lies outside the scenario's folder")
    if len(name.encode()) > 255 or not (folder / name).is_file():  # longer ones raise
        raise manifest.error([key], f"{name!r:.60} is not a file in the scenario's folder")
    return Path(folder / name)


def _read_prompt(manifest: YamlFile) -> str:
    path = _named_file(manifest, "prompt")
    text = read_text(path)
    if len(text) > MAX_PROMPT:
        raise ValueError(f"{path}: the prompt is over the limit of {MAX_PROMPT:,} characters")
    return "\n".join(text.splitlines()).strip()


def _undefined_names(manifest: Manifest) -> Any:
    """Yield the place and cause of each name that refers to nothing."""

    def check(where: tuple[Any, ...], name: str, known: Any, kind: str) -> Any:
        if name not in known:
            yield where, f"{name} is not {kind}" + did_you_mean(name, known)

    land, reactions = manifest.map, manifest.chemistry.reactions or []
    walkable = [name for name, terrain in land.terrains.items() if terrain.walkable]
    yield from check(("map", "ground"), land.ground, walkable, "a walkable terrain")
    where: tuple[str | int, ...]
    for index, shape in enumerate(land.paint):
        where = ("map", "paint", index, "terrain")
        yield from check(where, shape.terrain, land.terrains, "a terrain")
    for name, feedstock in land.feedstocks.items():
        if name in (*TRAITS, WASTE):
            yield ("map", "feedstocks", name), f"{name} is the name of a product"
        for terrain in feedstock.grows_on:
            where = ("map", "feedstocks", name, "grows_on")
            yield from check(where, terrain, walkable, "a walkable terrain")
    for name in manifest.services:
        yield from check(("services", name), name, SERVICES, "a service")
    made = {*land.feedstocks, *(reaction.product for reaction in reactions)}
    used = {*TRAITS, WASTE, *(reaction.reactant for reaction in reactions)}
    for index, reaction in enumerate(reactions):
        for key, known, kind in (
            ("process", manifest.chemistry.processes, "a process"),
            ("reactant", made, "a feedstock or the product of a reaction"),
            ("product", used, "a trait, waste or the reactant of a reaction"),
        ):
            where = ("chemistry", "reactions", index, key)
            yield from check(where, getattr(reaction, key), known, kind)

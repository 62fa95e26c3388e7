"""Looks for secrets in text that is meant for an agent."""

import copy
import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from abio_env.society.base import WorldBase
from abio_env.society.state.layout import NONE
from abio_env.society.state.records import PRIVATE_FIELDS, readable
from abio_env.society.views.as_json import properties
from abio_env.society.views.local import local_view
from abio_env.society.views.manual import manual
from abio_env.society.views.retrieval import recall

_SHORTEST_SECRET = 24  # shorter words of another agent could well appear by chance


def find_secrets(world: WorldBase, agent: int, text: str, own_words: Iterable[str]) -> list[str]:
    """Structural ids, untested properties, and records and words that the agent may not read.

    Whatever the agent wrote, or was properly told, is set aside first: a guess is not a leak.
    """
    state, texts = world.state, world.store.texts
    known = readable(state, agent)
    allowed = [*own_words, *(texts[number] for number in known.keys() & texts.keys())]
    if agent in world.words:
        allowed.append(world.words[agent].detail)  # a refusal quotes the action
    allowed += [advice[agent] for advice in world.advice if agent in advice]
    private = {f"the words of record_{n}": words for n, words in texts.items() if n not in known}
    for site in world.sites if world.specifications else ():
        built = state.artifacts[site]
        for key, words in world.specifications.get(built["id"], {}).get("prose", {}).items():
            if world.dials.allows("prose") or built["builder"] == agent:
                allowed.append(words)
            else:
                private[f"the {key} of artifact_{built['id']}"] = words

    text, allowed_plain = _plain(text), [_plain(words) for words in allowed]
    secrets = {
        name: words
        for name, words in private.items()
        if len(words) >= _SHORTEST_SECRET and _plain(words) in text
    }
    if secrets:  # its writer may only have quoted the manual, or something in plain sight
        public = _shown_without(world, agent, set(secrets.values()))
        secrets = {name: words for name, words in secrets.items() if _plain(words) not in public}
    # A scenario may call a process "r", whose id would be found in every opaque one.
    unnamed = re.sub(r"feedstock:m\d\d|process:r\d\d", "", text)
    secrets |= {name: name for name in world.names.structural_ids().values() if name in unnamed}
    slots = np.array(list(known.values()), int)
    tested = state.records["properties"][slots[state.records["finder"][slots] != NONE]]
    samples = state.agents["samples"]
    for row in state.records[samples[samples > 0]]:
        if not (tested == row["properties"]).all(1).any():
            name = f"the untested properties of record_{row['id']}"
            secrets[name] = json.dumps(properties(row["properties"]))[1:-1]
    needles = {name: _plain(secret) for name, secret in secrets.items()}
    shown = {int(number) for number in re.findall(r"id:record_(\d{1,10}),kind:", text)}
    if unreadable := shown - known.keys():
        held = np.hstack([state.agents[field].ravel() for field in PRIVATE_FIELDS])
        for number in np.intersect1d(list(unreadable), state.records["id"][held]).tolist():
            needles[f"another agent's record_{number}"] = f"id:record_{number},kind:"
    return [
        name
        for name, needle in needles.items()
        if needle and needle in text and not any(needle in words for words in allowed_plain)
    ]


def _shown_without(world: WorldBase, agent: int, unwritten: set[str]) -> str:
    """All that the agent could be shown if these words had never been written."""

    def rest(texts: dict[Any, str]) -> dict[Any, str]:
        return {key: words for key, words in texts.items() if words not in unwritten}

    redacted = copy.copy(world)
    redacted.store = copy.copy(world.store)
    redacted.store.texts = rest(world.store.texts)
    redacted.specifications = {
        k: {"prose": rest(v["prose"])} for k, v in world.specifications.items()
    }
    shown = [
        local_view(redacted, agent) | recall(redacted, agent),
        recall(redacted, agent, "", len(redacted.store.rows)),
    ]
    return _plain(manual(redacted) + "".join(map(json.dumps, shown)))


def _plain(text: str) -> str:
    """A text without case, spacing, quotes or escapes, so that two renderings of it match."""
    unescaped = re.sub(r"\\\\*u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
    joined = unescaped.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    unspaced = "".join(re.sub(r"\\\\*[nrt]", "", joined).split())
    return unspaced.replace('"', "").replace("'", "").replace("\\", "").lower()

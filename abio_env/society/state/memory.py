"""Compiled access to records, recipes and skills."""

import numpy as np

from abio_env.arrays import Record, Records
from abio_env.compiled import fused
from abio_env.society.state.layout import (
    FEEDSTOCKS,
    INBOX,
    KINDS,
    NONE,
    NOTEBOOK,
    RECIPE_BYTES,
    SKILLS,
)
from abio_env.society.state.sets import IN_NOTEBOOK, among, only


@fused
def inputs_of(recipe: Records) -> int:
    """The set of a recipe's feedstocks."""
    bits = 0
    for feedstock in range(FEEDSTOCKS):
        bits |= only(feedstock) * (recipe[feedstock] > 0)
    return bits


@fused
def portion(recipe: Records, feedstock: int, mass: int) -> int:
    """How much of one feedstock goes into this mass of a recipe."""
    parts = np.int64(0)
    for index in range(FEEDSTOCKS):
        parts += np.int64(recipe[index])
    return int(mass * np.int64(recipe[feedstock]) // parts)


@fused
def same_recipe(first: Records, second: Records) -> bool:
    differences = 0
    for index in range(RECIPE_BYTES):
        differences += first[index] != second[index]
    return differences == 0


@fused
def rank(best: Records, records: Records, slot: int) -> None:
    """Note a tested recipe under each trait in which it beats the best so far."""
    record = records[slot]
    if record["finder"] != NONE:
        for trait in range(KINDS):
            if record["properties"][trait] > records[best[trait]]["properties"][trait]:
                best[trait] = slot


@fused
def remember(me: Record, records: Records, slot: int) -> None:
    """Recipes and results go to the notebook, so that messages cannot push them out."""
    if among(records[slot]["kind"], IN_NOTEBOOK):
        me["notebook"][me["notebook_count"] % NOTEBOOK] = slot
        me["notebook_count"] += 1
    else:
        me["inbox"][me["inbox_count"] % INBOX] = slot
        me["inbox_count"] += 1
    rank(me["best"], records, slot)


@fused
def skill_index(me: Record, program: int) -> int:
    found, skills = 0, me["skills"]
    for index in range(SKILLS):  # no early exit, so that it vectorises; a program is held once
        found += (skills[index] == program) * (index + 1)
    return found - 1 if program > 0 else NONE


@fused
def learn(commons: Record, me: Record, program: int) -> int:
    """Add a program to the agent's library in place of the oldest, and say where it is."""
    if not commons["skills"] or program <= 0:
        return NONE
    index = skill_index(me, program)
    if index == NONE:
        index = me["skill_count"] % SKILLS
        me["skills"][index], me["verified"][index] = program, 0
        me["skill_count"] += 1
    return index

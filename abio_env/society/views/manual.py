"""The rules as an agent reads them."""

from abio_env.society.actions.operations import operations_manual
from abio_env.society.base import WorldBase
from abio_env.society.state import language

_RULES = """\
You act once a tick on a grid, and see only what is near. Harvest feedstock, propose a recipe, \
make a sample at a workspace, test it, and build from what you tested. Feedstocks: {feedstocks}. \
Processes: {processes}. What each process does to each feedstock is unknown, and order matters.
An artifact wears out, and gives services while it stands. The goal is to keep every one of these \
high, at the best artifact for each: {services}.
An artifact's material decides how well it can do each thing, and its program what it does. \
structural_support needs stiffness. adaptive_regulation needs responsiveness, and an opening that \
suits the light and moisture. collect_water (permeability) moves moisture into storage: \
water_capture. grow turns storage into reserve. heal (healing) spends reserve on health: \
self_maintenance. emit_signal (toughness) releases reserve as nutrients: ecological_support. \
reduce_contamination (adhesion) gives remediation. Working an actuator adds wear."""


_GUIDE = """\
Finding a workspace: you can make samples only while you stand on one (at_workspace is true). \
way_to_workspace lists the moves to the nearest: [["east", 3], ["south", 1]] means move east three \
times, then south once.
A first experiment, one action a tick:
1. Move onto a cell from places, say the one for {feedstock}, then {{"verb": "intervene", \
"op": "harvest"}}. A sample takes 0.25 and an artifact 1, so harvest several times.
2. {{"verb": "commit", "op": "propose_recipe", "inputs": [{{"feedstock": "{feedstock}"}}], \
"steps": [{{"process": "{process}"}}]}}
3. Follow way_to_workspace, then {{"verb": "intervene", "op": "operate"}}.
4. {{"verb": "measure", "op": "test"}}. The result's properties show each trait, from 0 to 1.
Even a trait of 0.02 is a lead. Keep the feedstock and change the process, or the other way round. \
When that stops helping, keep the best steps and try each process after them. Build from a recipe \
once its trait is worth having, and build again when you have a better one.
What you are shown names each record and program by its id, and spells it out once, under records \
or programs.{histories}"""
_HISTORIES = """ \
A program that you know comes with its history: the mean services of its best and newest \
installations. Runs on one artifact show best which program is better, since materials differ."""


def manual(world: WorldBase) -> str:
    rules = _RULES.format(
        feedstocks=", ".join(world.names.feedstocks),
        processes=", ".join(world.names.processes),
        services=", ".join(world.services()),
    )
    if world.dials.energy:
        rules += "\nEvery tick and most actions cost energy. With none left, you die."
    if world.version.guides:
        rules += "\n\n" + _GUIDE.format(
            feedstock=world.names.feedstocks[0],
            process=world.names.processes[0],
            histories=_HISTORIES if world.dials.allows("skills") else "",
        )
    parts = [world.scenario.prompt, rules, operations_manual(world.dials), language.MANUAL]
    return "\n\n".join(filter(None, parts))

"""Every import that 0.1.0 showed in its manual, its examples or an `__all__` still works."""

import importlib

import pytest

RELEASED = {
    "abio_env": "Commit DialError Intervene Measure Wait task",
    "abio_env.chemistry": "rng",
    "abio_env.chemistry.generator": "Style random_network",
    "abio_env.chemistry.kernel": "FAILED TOLERANCE advance fluxes integrate scratch_for trajectory",
    "abio_env.chemistry.network": "NOTHING connect",
    "abio_env.chemistry.sbml.model": "load",
    "abio_env.compiled": "compiled",
    "abio_env.lab.flat.layout": "FRACTIONS Feature Global",
    "abio_env.lab.moves": "Verb",
    "abio_env.lab.view": "Column Status",
    "abio_env.society": "CHOICES ProgramError World env load_scenario named "
    "parallel_env parse_program",
    "abio_env.tasks.dials": "Dials dial",
    "abio_env.tasks.plan": "Grading Plan",
    "abio_env.tasks.registry": "ID_SUFFIXES Task all_tasks",
    "abio_env.tasks.world": "World disclose option_slot reaction_slot",
    "abio_wrappers": "ClampLevers FlatView OpaqueNames TaintAudit TaintError TextView",
    "abio_wrappers.sb3": "LabVecEnv",
    "abio_wrappers.stacks": "make_bare",
    "abio_baselines": "AGENTS BLIND AgentContext references",
    "abio_baselines.llm": "action_tools prompts_of tool_action",
    "abio_baselines.ppo": "SlotPolicy load_agent",
    "abio_baselines.scientist": "Scientist reference_for",
    "abio_baselines.society": "Policy RandomPolicy make_policy",
    "abio_baselines.typed_agent": "WAIT Experiment",
    "abio_harness": "load_records",
    "abio_harness.paid.providers": "Provider",
    "abio_harness.society.study": "sections",
}


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_import_works(module):
    imported = importlib.import_module(module)
    assert [name for name in RELEASED[module].split() if not hasattr(imported, name)] == []

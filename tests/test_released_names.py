"""Every import that 0.1.0 showed still works, and the API reference lists all that we show."""

import ast
import importlib
import re

import pytest

from support.manual import PAGES, ROOT, snippets

PACKAGES = (
    "abio_env",
    "wrappers/abio_wrappers",
    "baselines/abio_baselines",
    "harness/abio_harness",
)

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


def imported_by_the_manual():
    sources = [text for page in PAGES for text in snippets(page, "python")]
    sources += [path.read_text() for path in ROOT.glob("examples/**/*.py")]
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("abio_"):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def exported():
    for package in (ROOT / folder for folder in PACKAGES):
        for path in package.rglob("*.py"):
            parts = path.relative_to(package.parent).with_suffix("").parts
            module = ".".join(parts).removesuffix(".__init__")
            for names in re.findall(r"^__all__ = (\[.*?\])", path.read_text(), re.M | re.S):
                yield from (f"{module}.{name}" for name in ast.literal_eval(names))


def test_the_api_reference_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text()
    listed = set()
    for module, names in re.findall(r"automodule:: (\S+)\n +:members:(.*)", page):
        listed |= {module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))}
    released = {f"{module}.{name}" for module, names in RELEASED.items() for name in names.split()}
    assert {*released, *imported_by_the_manual(), *exported()} - listed == set()

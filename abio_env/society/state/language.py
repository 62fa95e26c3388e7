"""The artifact language: its one validator, its ids, and the machine that runs it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.compiled import compiled
from abio_env.names import did_you_mean
from abio_env.society.state.layout import ACTUATORS, FIELDS

MAX_INSTRUCTIONS = 64
REGISTERS = tuple(f"x{number}" for number in range(16))
LIMIT = 4.0  # every register and literal lies between -LIMIT and LIMIT
ACTUATOR_CAP = 0.05  # on a tick's total for each actuator; `set_open` goes to 1
VITALS = ("health", "maturity", "storage", "reserve", "opening")
SENSED_TRAITS = ("permeability", "toughness", "healing", "responsiveness")
SENSORS = (*FIELDS, *VITALS, *SENSED_TRAITS)

_BINARY = ("add", "sub", "mul", "min", "max", "lt", "gt")
_COMMUTATIVE = ("add", "mul", "min", "max")
_OPCODES = ("add", "sub", "mul", "min", "max", "lt", *ACTUATORS)  # all that canonical code uses
_FIRST_ACTUATOR = _OPCODES.index(ACTUATORS[0])
_MEMORY = (*REGISTERS, *SENSORS)
_LITERAL = -1
_CAPS = np.array([ACTUATOR_CAP] * (len(ACTUATORS) - 1) + [1.0])
_SHAPES = (
    {"const": ("register", "number"), "sense": ("register", "sensor")}
    | {"copy": ("register", "value")}
    | dict.fromkeys(_BINARY, ("register", "value", "value"))
    | dict.fromkeys(ACTUATORS, ("value",))
)
INSTRUCTION = np.dtype(
    [("op", np.int8), ("to", np.int8), ("sources", np.int8, (2,)), ("literals", np.float32, (2,))]
)

MANUAL = f"""\
A program is a list of 1 to {MAX_INSTRUCTIONS} instructions, run from top to bottom every tick. \
Each is a string: "OP REGISTER A B" for {", ".join(_BINARY)} (comparisons give 1 or 0); \
"copy REGISTER A"; "const REGISTER NUMBER"; "sense REGISTER SENSOR"; or "ACTUATOR A". \
A and B are numbers, registers or sensors. Registers x0 to x15 start each run at 0 and are clamped \
between -{LIMIT:g} and {LIMIT:g}. \
Sensors: {", ".join(SENSORS)}. Actuators: {", ".join(ACTUATORS)}. An actuator's \
values are summed over the run, then clamped between 0 and {ACTUATOR_CAP} (set_open: 0 and 1). \
Example: ["mul x0 moisture 0.05", "collect_water x0", "set_open 0.5"]"""


class ProgramError(ValueError):
    """A program is not valid. The message names the instruction and the cause."""


@dataclass(frozen=True)
class Program:
    """Canonical instructions. Make one with `parse_program`."""

    id: str
    instructions: tuple[str, ...] = field(compare=False)

    def assemble(self) -> Records:
        rows = []
        for instruction in self.instructions:
            op, *words = instruction.split()
            to = 0 if op in ACTUATORS else REGISTERS.index(words.pop(0))
            operands = (words[0], words[-1])
            sources = [_MEMORY.index(word) if word in _MEMORY else _LITERAL for word in operands]
            literals = [0.0 if word in _MEMORY else float(word) for word in operands]
            rows.append((_OPCODES.index(op), to, sources, literals))
        return np.array(rows, INSTRUCTION)


def parse_program(source: Any) -> Program:
    """Validate an artifact's program: a list of instructions, or one string with one a line.

    The result has an `id` and its `instructions` in a standard form. Spacing, case, the spelling of
    numbers, the choice of registers, the order of a commutative op's operands or of independent
    lines, and lines whose result is unused do not change the id. Raises ProgramError.
    """
    if isinstance(source, str):
        source = [line for line in source.splitlines() if line.strip()]
    if not isinstance(source, list | tuple) or not 1 <= len(source) <= MAX_INSTRUCTIONS:
        raise ProgramError(f"a program is a list of 1 to {MAX_INSTRUCTIONS} instructions")
    parsed = []
    for number, instruction in enumerate(source, start=1):
        try:
            parsed.append(_parse_instruction(instruction))
        except ProgramError as error:
            raise ProgramError(f"instruction {number} ({instruction!r:.50}): {error}") from None
    lines = _canonical(parsed) or [["set_open", "0.0"]]
    return Program(_identify(lines), tuple(map(" ".join, lines)))


def _parse_instruction(instruction: Any) -> list[str]:
    if not isinstance(instruction, str) or not 0 < len(instruction.strip()) <= 200:
        raise ProgramError('write it as a short string, such as "heal 0.01"')
    op, *words = instruction.lower().replace(",", " ").split() or [","]
    if op not in _SHAPES:
        raise ProgramError(f"{op!r:.30} is not an op" + did_you_mean(op, _SHAPES))
    if len(words) != len(_SHAPES[op]):
        raise ProgramError(f"write it as: {op} {' '.join(_SHAPES[op]).upper()}")
    operands = [_parse_operand(word, kind) for word, kind in zip(words, _SHAPES[op], strict=True)]
    return ["copy" if op in ("const", "sense") else op, *operands]


def _parse_operand(word: str, kind: str) -> str:
    names = {"register": REGISTERS, "sensor": SENSORS, "number": (), "value": _MEMORY}[kind]
    if word in names:
        return word
    wanted = {"register": "register (x0 to x15)", "value": "number, register or sensor"}
    complaint = f"{word!r:.30} is not a {wanted.get(kind, kind)}"
    if kind in ("register", "sensor"):
        raise ProgramError(complaint + did_you_mean(word, SENSORS if kind == "sensor" else ()))
    try:
        number = float(word)
    except ValueError:
        raise ProgramError(complaint + did_you_mean(word, set(names) - set(REGISTERS))) from None
    if not abs(number) <= LIMIT:
        raise ProgramError(f"numbers lie between -{LIMIT:g} and {LIMIT:g}")
    return str(round(number, 6) + 0.0)  # adding zero turns -0.0 into 0.0


def _canonical(parsed: Iterable[list[str]]) -> list[list[str]]:
    """Drop dead instructions, then hand out registers in order of need."""
    # Number each result by its line, so that nothing depends on the author's registers.
    holds: dict[str, Any] = dict.fromkeys(REGISTERS, "0.0")
    lines: list[tuple[str, list[Any]]] = []
    for op, *words in parsed:
        operands = [holds.get(word, word) for word in (words if op in ACTUATORS else words[1:])]
        if op == "gt":
            op, operands = "lt", operands[::-1]
        if op in _COMMUTATIVE:
            operands.sort(key=lambda operand: (isinstance(operand, str), operand))
        if op not in ACTUATORS:
            holds[words[0]] = len(lines)
        if op == "copy":
            holds[words[0]] = operands[0]
        lines.append((op, operands))
    last_use: dict[Any, int] = {}
    for line, (op, operands) in reversed(list(enumerate(lines))):
        if (op in ACTUATORS and operands != ["0.0"]) or line in last_use:
            last_use = dict.fromkeys([line, *operands], line) | last_use
    register: dict[int, str] = {}
    result = []
    for line, (op, operands) in enumerate(lines):
        if line in last_use:
            words = [register.get(operand, operand) for operand in operands]
            register = {made: name for made, name in register.items() if last_use[made] > line}
            if op not in ACTUATORS:
                register[line] = next(name for name in REGISTERS if name not in register.values())
                words.insert(0, register[line])
            result.append([op, *words])
    return result


def _identify(lines: list[list[str]]) -> str:
    """Hash what reaches each actuator, so that the order of independent lines does not count."""

    def digest(*words: str) -> str:
        return hashlib.sha256(" ".join(words).encode()).hexdigest()[:24]

    holds: dict[str, str] = {}
    effects = []
    for op, target, *words in lines:
        operands = [holds.get(word, word) for word in words]
        if op in ACTUATORS:
            effects.append(digest(op, holds.get(target, target)))
        else:
            holds[target] = digest(op, *(sorted(operands) if op in _COMMUTATIVE else operands))
    return "program_" + digest(*sorted(effects))


@compiled
def run_programs(code: Records, bounds: Integers, programs: Integers, sensors: Floats) -> Floats:
    """Each artifact's actuator totals. Program p is `code[bounds[p] : bounds[p + 1]]`."""
    totals = np.zeros((len(programs), len(_CAPS)))
    # Canonical code never reads a register before writing it, so none needs clearing.
    memory = np.zeros(len(_MEMORY))
    for row in range(len(programs)):
        for sensor in range(len(SENSORS)):
            memory[len(REGISTERS) + sensor] = sensors[row, sensor]
        for line in range(bounds[programs[row]], bounds[programs[row] + 1]):
            op, sources, literals = code[line]["op"], code[line]["sources"], code[line]["literals"]
            a = literals[0] if sources[0] == _LITERAL else memory[sources[0]]
            b = literals[1] if sources[1] == _LITERAL else memory[sources[1]]
            if op >= _FIRST_ACTUATOR:
                totals[row, op - _FIRST_ACTUATOR] += a
                continue
            result = (a + b, a - b, a * b, min(a, b), max(a, b), 1.0 * (a < b))[op]
            memory[code[line]["to"]] = min(max(result, -LIMIT), LIMIT)
        for actuator in range(len(_CAPS)):
            totals[row, actuator] = min(max(totals[row, actuator], 0.0), _CAPS[actuator])
    return totals

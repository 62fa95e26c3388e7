import operator

import numpy as np
import pytest

from abio_env.society import ProgramError, parse_program
from abio_env.society.state.language import SENSORS
from abio_env.society.state.layout import ACTUATORS
from abio_env.society.state.programs import STOCK_PROGRAMS, Library

OPS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "min": min, "max": max}
OPS |= {"lt": operator.lt, "gt": operator.gt, "copy": lambda a: a}


def run(source, sensors):
    library = Library()
    return library.run(np.array([library.add(parse_program(source))]), sensors[None])[0]


def interpret(source, sensors):
    memory = dict(zip(SENSORS, sensors, strict=True)) | {f"x{n}": 0 for n in range(16)}
    totals = dict.fromkeys(ACTUATORS, 0)
    for op, *words in map(str.split, source):
        values = [memory[word] if word in memory else float(word) for word in words]
        if op in totals:
            totals[op] += values[0]
        else:
            memory[words[0]] = np.clip(float(OPS[op](*values[1:])), -4, 4)
    return np.clip(list(totals.values()), 0, [0.05] * 5 + [1])


def test_the_actuator_cap_holds_over_the_sum_of_a_ticks_instructions():
    totals = run(["heal 0.05"] * 32 + ["set_open 1"] * 32, np.zeros(len(SENSORS)))
    assert totals.tolist() == [0, 0, 0.05, 0, 0, 1]


def test_canonical_compiled_code_agrees_with_a_plain_interpreter():
    rng = np.random.default_rng(0)
    registers = [f"x{n}" for n in range(16)]
    values = [*registers * 2, *SENSORS, "0.015625", "-0.5", "3"]
    for _ in range(150):
        source = [
            " ".join([op, rng.choice(registers), *rng.choice(values, 1 if op == "copy" else 2)])
            for op in rng.choice(list(OPS), 52)
        ]
        source += [f"{name} {rng.choice(registers)}" for name in ACTUATORS * 2]
        sensors = rng.random(len(SENSORS)) * 0.05
        assert run(source, sensors) == pytest.approx(interpret(source, sensors))
        program = parse_program(source)
        assert parse_program(program.instructions) == program


def test_an_id_ignores_the_order_of_lines_only_where_it_does_not_matter():
    wet, sick = "mul x0 moisture 0.5", "sub x1 1 health"
    same = [
        [wet, sick, "add x2 x0 x1", "heal x2", "grow x0"],
        [sick, wet, "grow x0", "add x2 x0 x1", "heal x2"],
    ]
    others = [
        [wet, "add x2 x0 x1", sick, "heal x2", "grow x0"],
        [wet, sick, "add x2 x0 x1", "heal x2", "grow x0", "grow x0"],
        [wet, sick, "sub x2 x0 x1", "heal x2", "grow x0"],
        [wet, sick, "sub x2 x1 x0", "heal x2", "grow x0"],
    ]
    assert parse_program(same[0]) == parse_program(same[1])
    assert len({parse_program(source).id for source in same + others}) == 1 + len(others)


def test_stock_programs_are_distinct():
    assert len(Library().indices) == STOCK_PROGRAMS


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "1 to 64"),
        (["heal 1"] * 65, "1 to 64"),
        (["heal 1", "heel 1"], "instruction 2.*did you mean heal"),
        (["sense x0 moistur"], "instruction 1.*did you mean moisture"),
        (["add x16 1 1"], "not a register"),
        (["heal nan"], "between -4 and 4"),
        (["add x0 1"], "add REGISTER VALUE VALUE"),
        ([{"op": "heal"}], "short string"),
    ],
)
def test_a_bad_program_is_told_the_instruction_and_the_cause(source, message):
    with pytest.raises(ProgramError, match=message):
        parse_program(source)

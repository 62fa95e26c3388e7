import pytest
from pydantic import BaseModel

from abio_env.yaml_file import MAX_BYTES, YamlError, parse_yaml, read_yaml
from abio_harness.cli.options import parse_dials

TEXT = "name: café\nnoise: [1e-3, 0.5, '2']\nflag: no\nbig: 10_000\nwhen: 1:30\nnone:\n"
DATA = {
    "name": "café",
    "noise": [0.001, 0.5, "2"],
    "flag": "no",
    "big": 10000,
    "when": "1:30",
    "none": None,
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_the_same_data(tmp_path, encoding, newline):
    path = tmp_path / "my spéc.yaml"
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_yaml(path).data == DATA


def test_aliases_and_merges():
    text = "---\na: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\n---\n"
    assert parse_yaml(text, "f").data["b"] == {"x": 1, "y": 3}


def tower(width, height):
    levels = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * width)}]" for n in range(1, height))
    return "\n".join(["a0: &a0 x", *levels])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3", r"line 3: duplicate key a \(first on line 1\)"),
        ("a:\n\t- 1", "line 2: YAML does not allow a tab"),
        ("a: [1, 2\nb: 3", "line 2: .*from line 1"),
        ("a: [0,05]", "line 1: 05 is ambiguous"),
        ("kwargs:\n  a: 'no'\n  b: [No]", "line 3: No is ambiguous: write true or false"),
        ("a: 1\n---\nb: 2", "line 2: a second document"),
        ("a:\n\xa0\xa0b: 1", "line 2: .*non-breaking space"),
        ("a: 1\nb:\xa0x\nc: 2", "line 2: .*non-breaking space"),
        ("a: “x”", "curly quotes"),
        ("a: !!python/name:os.getcwd", "tags"),
        ("a: &a [*a]", "no finished anchor"),
        ("a: 1\r\nb: café".encode("cp1252"), "line 2: .*save it as UTF-8"),
        ("```yaml\na: 1\n```", "line 1: .*fence"),
        pytest.param(tower(9, 12), "limit of 50,000 values", id="wide aliases"),
        pytest.param(tower(1, 50), "nested deeper", id="deep aliases"),
        pytest.param("[" * 100_000, "nested deeper", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), "limit of 1,000,000 bytes", id="large"),
    ],
)
def test_a_bad_file_gets_one_line_with_its_cause(tmp_path, content, message):
    path = tmp_path / "bad.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(YamlError, match=f"bad.yaml.*{message}") as caught:
        read_yaml(path)
    assert "\n" not in str(caught.value)


class Sample(BaseModel, extra="forbid"):
    trials: int
    sizes: list[int] = []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", r"f, line 1: trails: unknown key \(did you mean trials\?\)"),
        ("trials: 3\nsizes:\n - 1\n - x", r"f, line 4: sizes\[1\]: .*integer.*'x'"),
        ("sizes: []", "f: trials: this key is required"),
        ("", "f: the file is empty"),
    ],
)
def test_validation_names_line_key_and_cause(text, message):
    with pytest.raises(YamlError, match=message):
        parse_yaml(text, "f").validate(Sample)


def test_dial_options_are_read_like_a_spec():
    typed = ["max-turns=3", "noise=1e-3", "on=true", "levers=[a, b]", "note=Rule #1: be kind"]
    assert parse_dials(typed) == {
        "max_turns": 3,
        "noise": 0.001,
        "on": True,
        "levers": ["a", "b"],
        "note": "Rule #1: be kind",
    }

"""The dial `laws`."""

import pytest

from abio_env import Commit, DialError
from support.episodes import assert_same, make
from support.manual import ROOT

EXAMPLE = ROOT / "examples/laws.yaml"


def test_a_keepers_laws_are_in_the_world_and_not_in_the_brief():
    plain, private = (make("theorize-v1", "text", level=7, **d) for d in ({}, {"laws": EXAMPLE}))
    assert_same(plain.reset(seed=0), private.reset(seed=0))
    key = private.get_wrapper_attr("key")
    for law in ("0.1+x/(K+x+x^3/L)", "K+x^2/(x^2+L*(1+y^2))", "*law3(", "*law4("):
        assert law in key
    assert private.step(Commit(key))[1] == 1


def test_the_same_laws_saved_another_way_give_the_same_world(tmp_path):
    text = EXAMPLE.read_text().replace("^", "**").replace("basal", "time").replace("\n", "\r\n")
    (tmp_path / "laws.yaml").write_bytes(text.encode("utf-16"))
    keys = []
    for laws in (EXAMPLE, tmp_path / "laws.yaml"):
        (env := make("theorize-v1", laws=laws)).reset(seed=0)
        keys.append(env.get_wrapper_attr("key"))
    assert keys[0] == keys[1]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("formula: 0.1 + x/(K + x)", "K is not x, y or one of its `constants`"),
        ("formula: 0.1 + 2x", "a product needs"),
        ("formula: 0.1 + hill(x)", "no function hill"),
        ("formula: 0.1 + y/(1 + y)", "must use x"),
        ("formula: x/(1 + x)", "above 0 at all levels"),
        ("formula: 0.2 + x", "within 8 times its resting value"),
        ("formula: 5 + x/(1 + x)", "3-fold"),
        ("formula: 0.2 + x^20/(x^20 + 2^20)", "no steeper"),
        ("formula: 1 + 6*x/(x + 6) - 0.5", "level off"),
        ("formula: 1 + (x > 1.5)*(x - 1.5)/x*4", "smooth"),
        ("{formula: x, constants: {K: 2}}", "no constant K"),
        ("{formula: x/K, constants: {K: [3, 1]}}", r"\[LOW, HIGH\]"),
        ("{formula: x/K, constants: {K: [1,5, 2]}}", r"\[LOW, HIGH\]"),
        ("{formula: x/K, constants: {K: -1}}", "greater than"),
        ("formla: x", "did you mean formula"),
        (f"formula: {'x+' * 50}x", "over the limit"),
    ],
)
def test_a_bad_law_is_refused_by_line_and_cause(tmp_path, entry, cause):
    (tmp_path / "laws.yaml").write_text(f"laws:\n  - {entry}\n")
    with pytest.raises(DialError, match=f"laws.yaml, line 2.*{cause}"):
        make("theorize-v1", laws=tmp_path / "laws.yaml")


def test_level_1_takes_laws_and_is_unchanged_so_that_a_whole_ladder_can_have_them():
    plain, private = (make("theorize-v1", level=1, **d) for d in ({}, {"laws": EXAMPLE}))
    assert_same(plain.reset(seed=0), private.reset(seed=0))
    assert plain.get_wrapper_attr("key") == private.get_wrapper_attr("key")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(DialError, match="No such file"):
        make("theorize-v1", laws=tmp_path / "none.yaml")

"""The one reader of a model's text."""

import json

import gymnasium as gym
import pytest

from abio_env.lab.actions.reading import json_objects, split_thinking
from abio_env.lab.actions.verbs import parse_text

COMMIT = {"verb": "commit", "answer": None}
DRAFT, ANSWER = 'Perhaps {"verb": "wait"}.', json.dumps(COMMIT)


@pytest.mark.parametrize(
    "form",
    [
        "<think>{}</think>\n{}",
        "{}\n</think>\n\n{}",
        "<Thinking>{}</Thinking>{}",
        "<seed:think>{}</seed:think>{}",
        "[THINK]{}[/THINK]{}",
        "◁think▷{}◁/think▷{}",
        "<|channel|>analysis<|message|>{}<|channel|>final<|message|>{}",
        "{1}<think>{0}",
        "<think></think><think>{}</think>{}",
    ],
)
def test_thinking_is_set_apart_and_is_never_the_action(form):
    text = form.format(DRAFT, ANSWER)
    assert split_thinking(text) == (ANSWER, DRAFT)
    assert parse_text(text) == COMMIT


def test_a_thought_that_never_closes_is_a_rejected_action_in_the_env():
    env = gym.make("abio_env:abio/Diagnose-Text-v0")
    env.reset(seed=0)
    _, _, done, _, info = env.step(f"<think>I might send {ANSWER}, but first")
    assert not done and not info["outcome"]["accepted"]


def test_a_tag_that_an_answer_quotes_is_no_thinking():
    text = json.dumps({"action": COMMIT, "notes": "I wrote </think> here."})
    assert split_thinking(text) == (text, "")


@pytest.mark.parametrize(
    "text",
    [
        "{'verb': 'commit', 'answer': null}",
        "It's this: {'verb': 'commit', 'answer': None}. That's all.",
        "{\u201cverb\u201d: \u201ccommit\u201d, \u201canswer\u201d: null}",
        "{\u2018verb\u2019: \u2018commit\u2019, \u2018answer\u2019: null}",
        '```json\n{"verb": "commit", "answer": null,}\n```',
        "{'notes': '\u201cit\u2019s\u201d }', 'action': {'verb': 'commit', 'answer': null,},}",
    ],
)
def test_loose_json_is_taken_where_its_meaning_is_plain(text):
    assert parse_text(text) == COMMIT


@pytest.mark.parametrize(
    "text",
    [
        "{'verb': 'wait', 'duration': 1",
        "{'verb': 'intervene', 'lever': 'm01', 'value': 1,5}",
        "{'verb': 'wait'} or {\"verb\": \"commit\"}",
        "{'a':" * 900 + "}",
    ],
    ids=range(4),
)
def test_nothing_is_guessed(text):
    assert parse_text(text) is None


def test_outermost_objects_come_in_order_with_their_lines():
    text = "First {'a': {'b': 'x\\ny\nz'}}, then {not this}, then {\"c\": [1, 2,]}."
    assert json_objects(text) == [{"a": {"b": "x\ny\nz"}}, {"c": [1, 2]}]
    assert json_objects(text, loose=False) == []

"""Policies for a society that go wrong, or that leave a mess."""

import json
import sys

from abio_baselines.society import make_policy


class _Failing:
    def __init__(self, fail):
        self.act = lambda *seen: fail()


def quitter(context):
    return _Failing(sys.exit)


def early_quitter(context):
    sys.exit(0)


def forgetful(context):
    def fail():
        raise FileNotFoundError("weights.bin")

    return _Failing(fail)


class Vandal:
    """Plays as `scripted`, then overwrites all that it was handed and all that it returned."""

    def __init__(self, context, tidy=False):
        self.policy, self.tidy, self.last = make_policy("scripted", None), tidy, None

    def act(self, observations, masks):
        actions = self.policy.act(observations, masks)
        if not self.tidy:
            for array in (observations, masks, *([] if self.last is None else [self.last])):
                array[...] = 1
        self.last = actions
        return actions


class Walker:
    """Follows the text view's way to a workspace."""

    def __init__(self, context):
        assert context.view == "text"

    def act(self, texts):
        ways = [json.loads(text.splitlines()[-1])["way_to_workspace"] for text in texts]
        moves = [
            {"verb": "intervene", "op": "move", "direction": w[0][0]} if w else None for w in ways
        ]
        return [move and f"Onwards: {json.dumps(move)}" for move in moves]

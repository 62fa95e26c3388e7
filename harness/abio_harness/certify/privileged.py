"""The agents that only a certificate of `theorize` plays. The curve fitters get no key."""

from typing import Any, NamedTuple

from abio_env import Commit
from abio_harness.certify.ceiling import Ceiling, split_key
from abio_harness.certify.curve_fitters import BlackBox, Sindy, Superposition
from abio_harness.lab_trial.trial import Build

KEY, EMPTY, CEILING, NO_UNSEEN = "key", "empty", "ceiling", "no-unseen"
SPLIT_KEY = "split-key"


class _Committer(NamedTuple):
    theory: str

    def act(self, observation: Any, info: Any) -> Commit:
        return Commit(self.theory)


CURVE_FITTERS: dict[str, Build] = {
    "black-box": lambda context, _: BlackBox(context),
    "sindy": lambda context, _: Sindy(context),
    "superposition": lambda context, _: Superposition(context),
}
PRIVILEGED: dict[str, Build] = CURVE_FITTERS | {
    SPLIT_KEY: lambda _, env: _Committer(split_key(env.get_wrapper_attr("key"))),
    KEY: lambda _, env: _Committer(env.get_wrapper_attr("key")),
    EMPTY: lambda _, env: _Committer(""),
    CEILING: lambda context, env: Ceiling(context, env.get_wrapper_attr("key")),
    NO_UNSEEN: lambda context, env: Ceiling(context, env.get_wrapper_attr("key"), unseen=False),
}

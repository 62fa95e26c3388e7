"""Agents that are handed a `theorize` world's key. Only a certificate plays them."""

from typing import Any, NamedTuple

from abio_env import Commit
from abio_harness.certify.ceiling import Ceiling
from abio_harness.lab_trial.trial import Build

KEY, EMPTY, CEILING, NO_UNSEEN = "key", "empty", "ceiling", "no-unseen"


class _Committer(NamedTuple):
    theory: str

    def act(self, observation: Any, info: Any) -> Commit:
        return Commit(self.theory)


PRIVILEGED: dict[str, Build] = {
    KEY: lambda _, env: _Committer(env.get_wrapper_attr("key")),
    EMPTY: lambda _, env: _Committer(""),
    CEILING: lambda context, env: Ceiling(context, env.get_wrapper_attr("key")),
    NO_UNSEEN: lambda context, env: Ceiling(context, env.get_wrapper_attr("key"), unseen=False),
}

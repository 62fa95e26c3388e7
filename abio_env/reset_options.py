"""What `reset(options=...)` may hold."""

from collections.abc import Collection, Mapping
from typing import Any

from abio_env.names import did_you_mean

# Minari passes its own option on to the env, and PettingZoo's checkers send `{"options": 1}`.
_SENT_BY_LIBRARIES = ("minari_autoseed", "options")


def refuse_unknown_options(options: Mapping[str, Any] | None, known: Collection[str] = ()) -> None:
    """Raise ValueError for an option that nothing would read."""
    for name in options or ():
        if name not in known and name not in _SENT_BY_LIBRARIES:
            hint = did_you_mean(str(name), known, or_list=True) if known else ""
            raise ValueError(
                f"reset has no option {name!r}{hint or '.'} Dials are set when the env is made."
            )

"""The object arrays in a vector env's info, which tensor libraries take as numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from abio_env.lab.actions.verbs import VERBS
from abio_env.lab.moves import CLAMPED, ENDINGS, REASONS, Reason

_CODES: dict[str | None, int] = {
    word: code for words in (REASONS, ENDINGS) for code, word in enumerate(words)
} | {CLAMPED: Reason.NONE, None: 0}  # Gymnasium pads with None


def code_of(word: str | None) -> int:
    """A reason's or an ending's number. Two reasons have no fixed words."""
    if word in _CODES:
        return _CODES[word]
    is_field = str(word).partition(" has no field ")[0] in VERBS
    return Reason.UNKNOWN_FIELD if is_field else Reason.BAD_ANSWER


class _Objects(np.ndarray[Any, Any]):
    """An ordinary object array to NumPy. Through DLPack, which has no objects, it is `numbers`."""

    def numbers(self) -> NDArray[Any]:
        raise NotImplementedError

    def __dlpack__(self, /, **arguments: Any) -> Any:
        return self.numbers().__dlpack__(**arguments)

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False, /) -> Any:
        """What is computed from it, such as a comparison, is a plain array."""
        return array[()] if scalar else np.asarray(array)


class Words(_Objects):
    """Reasons or endings. As a tensor, each is its number in `Reason` or `Ending`."""

    def numbers(self) -> NDArray[np.int64]:
        return np.array([code_of(word) for word in self.flat], np.int64).reshape(self.shape)


class LastObservations(_Objects):
    """The last observation of each episode that has ended, or None.

    As a tensor, None is zeros, and a Graph observation is its arrays end to end.
    """

    def numbers(self) -> NDArray[Any]:
        vectors = [
            np.concatenate([*last.values()], None) if isinstance(last, dict) else last
            for last in self
        ]
        blank = np.zeros_like(next(last for last in vectors if last is not None))
        return np.stack([blank if last is None else last for last in vectors])

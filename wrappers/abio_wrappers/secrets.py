"""One episode's secrets, and how to find them in text."""

import math
import re
from collections.abc import Iterable

from abio_env.lab.record.journal import NamedLayer

_WORD = re.compile(r"\w+")
_STRUCTURAL = re.compile(r"(?:species|reaction)_\d+")
_READING = re.compile(r"\w+=\S+")
_DECIMAL = re.compile(r"\d+\.\d+(?:e[-+]?\d+)?")
# With fewer digits, some honest reading would match a secret by chance. Text shows four.
_TELLING_DIGITS = 6


class Secrets:
    """What must not reach the agent, under the names that one wrapper uses."""

    def __init__(self, layer: NamedLayer) -> None:
        lab, world = layer.lab, layer.lab.world
        self._names = set(layer.lexicon.names)
        ids = {*lab.molecule_ids, *lab.reaction_ids, *lab.setup.plan.secret_words}
        self._words = ids - self._names
        # Splitting a long prompt into words is slow, and only a published model's names need it.
        self._patterns = (_STRUCTURAL, _WORD) if lab.setup.plan.secret_words else (_STRUCTURAL,)
        terms = world.species_terms
        hidden_limits = terms.limit[(terms.harm_scale != 0) & ~terms.limit_shown]
        shown = {*layer.lexicon.table.ravel().tolist(), *world.facts.tolist()}
        self._numbers = [
            number
            for number in (*hidden_limits.tolist(), *terms.baseline.tolist())
            if not any(math.isclose(number, other, rel_tol=1e-4) for other in shown)
        ]
        self._written = lab.setup.plan.answer.secret_numbers(world)
        self._key = set(_WORD.findall(str(layer.key or "")))
        candidates = layer.brief["answer"]["candidates"] or self._names
        self._others = set(candidates) - self._key - {""}

    def find(self, text: str, own_words: str) -> list[str]:
        """Hidden and untranslated ids, and secret targets."""
        found = self._words_in(text)
        if found:
            found -= self._words_in(own_words)
        hits = [f"secret name {word}" for word in sorted(found)]
        for written in dict.fromkeys(
            _DECIMAL.findall(text) if self._numbers or self._written else ()
        ):
            if written in self._written and written not in own_words:
                hits.append(f"secret number {written}")
            digits = len(written.partition("e")[0].replace(".", "").lstrip("0"))
            if digits >= _TELLING_DIGITS and written not in own_words:
                value, tolerance = float(written), 10.0 ** (1 - min(digits, 12))
                if any(math.isclose(value, n, rel_tol=tolerance) for n in self._numbers):
                    hits.append(f"secret target {written}")
        return hits

    def answer_in(self, lines: Iterable[str], own_words: str) -> list[str]:
        """Lines that name the whole answer and no other candidate."""
        if not self._key or self._key <= set(_WORD.findall(own_words.lower())):
            return []
        longest = max(self._key, key=len)  # Most lines lack it, and splitting them is slow.
        said = ((x, set(_WORD.findall(_READING.sub("", x)))) for x in lines if longest in x)
        return [line for line, words in said if self._key <= words and not words & self._others]

    def _words_in(self, text: str) -> set[str]:
        return {word for pattern in self._patterns for word in pattern.findall(text)} & self._words

"""A candidate theory. Each slope is a sum of weight x (flux - 1), so every model starts at rest."""

from typing import NamedTuple

from abio_baselines.inference.theorist import shapes
from abio_baselines.inference.theorist.notebook import Notebook

# What each part must earn, in chi-square: about twice the logarithm of the number of its rivals.
_PRICE_OF_A_LINK = 11.0
_PRICE_OF_A_FACTOR = (6.0, 9.0, 11.0, 11.0, 13.0)  # by shape
_PRICE_OF_AN_OVERDRAFT = 25.0  # no chemistry has one, and it extrapolates badly


class Factor(NamedTuple):
    source: int
    shape: int = shapes.LINEAR
    a: float = 0.0
    b: float = 0.0


class Link(NamedTuple):
    """A flux moves each target at weight x that target's share. Two targets make a conversion."""

    weight: float
    targets: tuple[tuple[int, float], ...]


class Term(NamedTuple):
    """A flux, which is the product of its factors, and what it moves."""

    factors: tuple[Factor, ...]
    links: tuple[Link, ...]

    @property
    def overdrafts(self) -> int:
        """The molecules that it would go on using up when there are none left."""
        needed = {f.source for f in self.factors if f.shape in (shapes.LINEAR, shapes.RISE)}
        moves = ((to, weight * share) for weight, targets in self.links for to, share in targets)
        return sum(rate < 0 and to not in needed for to, rate in moves)


def pushing(target: int, weight: float, *factors: Factor) -> Term:
    return Term(factors, (Link(weight, ((target, 1.0),)),))


class Model(NamedTuple):
    states: int  # the seen molecules, and then the posited ones
    terms: tuple[Term, ...]

    @property
    def price(self) -> float:
        links = sum(len(term.links) for term in self.terms)
        factors = (factor for term in self.terms for factor in term.factors)
        parts = _PRICE_OF_A_LINK * links + sum(_PRICE_OF_A_FACTOR[each.shape] for each in factors)
        return parts + _PRICE_OF_AN_OVERDRAFT * sum(term.overdrafts for term in self.terms)

    def adding(self, *terms: Term, states: int = 0) -> "Model":
        return Model(self.states + states, (*self.terms, *terms))

    def changing(self, place: int, **parts: tuple[Factor, ...] | tuple[Link, ...]) -> "Model":
        terms = list(self.terms)
        terms[place] = terms[place]._replace(**parts)  # type: ignore[arg-type]
        return Model(self.states, tuple(terms))

    def tidied(self, seen: int) -> "Model":
        """Without the terms that do nothing, and the posited molecules that nothing seen reads."""
        terms = [term for term in self.terms if term.factors and term.links]
        kept = set(range(seen))
        for _ in range(seen, self.states):
            for term in terms:
                if any(target in kept for link in term.links for target, _ in link.targets):
                    kept |= {factor.source for factor in term.factors}
        places = {state: place for place, state in enumerate(sorted(kept))}
        tidy = []
        for factors, links in terms:
            moved = (
                Link(weight, tuple((places[to], share) for to, share in targets if to in kept))
                for weight, targets in links
            )
            if links := tuple(link for link in moved if link.targets):
                tidy.append(
                    Term(tuple(f._replace(source=places[f.source]) for f in factors), links)
                )
        return Model(len(places), tuple(tidy))

    def written(self, notebook: Notebook) -> list[str]:
        """In the lab's notation and units."""
        posited = [f"x{number + 1}" for number in range(self.states - len(notebook.names))]
        names, rest = [*notebook.names, *posited], [*notebook.rest.tolist(), *[1.0] * len(posited)]
        lines = [f"{name} = 1" for name in posited]
        for state, name in enumerate(names):
            lines.append(f"y{state + 1} := max({name}/{rest[state]:.8g}, {shapes.LEAST})")
        slopes = [""] * self.states
        for number, (factors, links) in enumerate(self.terms, 1):
            parts = (shapes.written(f.shape, f"y{f.source + 1}", f.a, f.b) for f in factors)
            lines.append(f"v{number} := {'*'.join(parts)} - 1")
            for weight, targets in links:
                for target, share in targets:
                    rate = weight * share * rest[target] / notebook.turn_length
                    slopes[target] += f" {'-' if rate < 0 else '+'} {abs(rate):.5g}*v{number}"
        return lines + [
            f"{name}' ={slope or ' 0'}" for name, slope in zip(names, slopes, strict=True)
        ]

"""What a scripted model sends to its Python: mass-action terms, fitted by simulation and pruned."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.optimize import least_squares

STEPS = 3  # of Runge-Kutta, a turn


def fit(brief, readings, actions):
    """A theory, from samples that are each dosed and then watched to the end."""
    rest = {molecule["name"]: molecule["level"] for molecule in brief["model"]["molecules"]}
    names, turns = list(rest), brief["samples"]["turns"]
    starts = [0, *(a["turn"] + 1 for a in actions if a.get("lever") == "sample")]
    by_turn = {row["turn"]: [row[name] / rest[name] for name in names] for row in readings}
    seen = np.array([[by_turn[start + 1 + turn] for start in starts] for turn in range(turns)])
    doses = np.full(seen.shape, np.nan)
    for action in actions:
        if (name := action.get("lever")) in rest:
            sample = np.searchsorted(starts, action["turn"], "right") - 1
            place = action["turn"] - starts[sample], sample, names.index(name)
            doses[place] = action["applied"] / rest[name]
    terms = [t for n in (1, 2) for t in combinations_with_replacement(range(len(names)), n)]
    terms.append(tuple(range(len(names))))
    powers = np.array([[term.count(index) for index in range(len(names))] for term in terms])

    def misfits(rates):
        """For each of several tables of rates. Levels are in units of their rest."""

        def slope(x):
            return (np.prod(x[..., None, :] ** powers, -1) - 1) @ rates

        x, path, h = np.ones((len(rates), *seen.shape[1:])), [], 1 / STEPS
        for dose in doses:
            x = np.where(np.isnan(dose), x, dose)
            for _ in range(STEPS):
                a = slope(x)
                b = slope(x + h / 2 * a)
                c = slope(x + h / 2 * b)
                x = np.clip(x + h / 6 * (a + 2 * b + 2 * c + slope(x + h * c)), 0, 30)
            path.append(x)
        return np.log((np.stack(path, 1) + 0.05) / (seen + 0.05)).reshape(len(rates), -1)

    def tables(rows):
        rates = np.zeros((len(rows), *kept.shape))
        rates[:, kept] = rows
        return rates

    def jacobian(row):
        shifted = misfits(tables(np.vstack([row, row + 1e-6 * np.eye(len(row))])))
        return (shifted[1:] - shifted[0]).T / 1e-6

    kept = np.ones((len(terms), len(names)), bool)
    row = -0.3 * np.eye(*kept.shape).ravel()
    while True:
        found = least_squares(lambda r: misfits(tables([r]))[0], row, jacobian, ftol=1e-3)
        row, spread = found.x, np.diag(np.linalg.pinv(found.jac.T @ found.jac)) * found.fun.var()
        weakest = np.argmin(evidence := row**2 / spread)
        if evidence[weakest] > 9:  # three standard errors
            break
        kept.flat[np.flatnonzero(kept)[weakest]] = False
        row = np.delete(row, weakest)

    products = ["*".join(f"{names[i]}/{rest[names[i]]}" for i in term) for term in terms]
    return "\n".join(
        f"{name}' = 0"
        + "".join(
            f" {k * rest[name]:+.5f}*({p} - 1)" for k, p in zip(ks, products, strict=True) if k
        )
        for name, ks in zip(names, tables([row])[0].T, strict=True)
    )

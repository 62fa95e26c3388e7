"""A scripted model for `theorize` with `tools: [fit]`. It knows mass action, and no world.

It runs the same doses in every world. Then it fits every low-order term at once, drops the weakest
terms round by round, and commits the theory with the most evidence. It reads only its prompt.
"""

import itertools
import json
import math
import re

FITS = 8
KEPT = 0.8  # of the terms, from one round to the next
DOSES = (4, 0.1, 3, 0.05, 2.5)  # times the resting level, in turn


def reply(system, messages):
    levels = re.search("Resting levels: (.+)", system)[1]
    rest = {name: float(level) for name, level in re.findall(r"(\w+)=([^,]+)", levels)}
    if len(messages) == 1:
        sizes = re.search(r"(\d+)(?:\. Each can be watched for| samples.*lasting) (\d+)", system)
        return json.dumps({"action": list(experiments(rest, *map(int, sizes.groups())))})
    fitted = [
        (float(re.search(r"Log evidence: (\S+)\. ", text)[1]), text.split("numbers:\n")[1])
        for text in messages[::2]
        if "With the fitted numbers" in text
    ]
    if len(messages) // 2 > FITS or "fit failed" in messages[-1]:
        return json.dumps({"action": {"verb": "commit", "answer": max(fitted)[1]}})
    terms = strongest(fitted[-1][1], rest) if fitted else every_term(rest)
    return json.dumps({"fit": theory(terms, rest)})


def experiments(rest, samples, turns):
    names, doses = list(rest), itertools.cycle(DOSES)
    for sample in range(samples):
        if sample:
            yield {"verb": "intervene", "lever": "sample", "value": 1}
        order = names[sample % len(names) :] + names[: sample % len(names)]
        order = order if sample < len(names) else order[::-1]
        for name in itertools.islice(itertools.cycle(order), 4):
            yield {"verb": "intervene", "lever": name, "value": round(next(doses) * rest[name], 3)}
            yield {"verb": "wait", "duration": turns // 4 - 1}


def every_term(rest):
    """Each term's rate at rest, by its molecule and its factors. Only what is there can be lost."""
    terms = {}
    for name, degree in itertools.product(rest, range(4)):
        for factors in itertools.combinations_with_replacement(rest, degree):
            if degree < 3 or len(set(factors)) == 3:
                terms[name, "gain", factors] = 0.02 * rest[name]
                if name in factors:
                    terms[name, "loss", factors] = 0.04 * rest[name]
    return terms


def strongest(text, rest):
    """The fitted terms but the weakest, once a gain and a loss of one form have cancelled."""
    net = {}
    for name, kind, factors, value in re.findall(r"(?m)^(\w+)_(gain|loss)_(\w*) = (\S+)", text):
        key = name, tuple(filter(None, factors.split("_")))
        net[key] = net.get(key, 0) + float(value) * (1 if kind == "gain" else -1)
    # A dose raises a term of higher degree by more.
    ranked = sorted(net, key=lambda key: -abs(net[key]) / rest[key[0]] * 1.5 ** len(key[1]))
    return {
        (name, "gain" if net[name, factors] > 0 else "loss", factors): abs(net[name, factors])
        for name, factors in ranked[: math.floor(KEPT * len(ranked))]
    }


def theory(terms, rest):
    rates, constants = dict.fromkeys(rest, "0"), []
    for (name, kind, factors), value in terms.items():
        constant = f"{name}_{kind}_{'_'.join(factors)}"
        product = "".join(f"*{factor}/{rest[factor]}" for factor in factors)
        rates[name] += f" {'+' if kind == 'gain' else '-'} {constant}{product}"
        constants.append(f"{constant} = {value:.4g}")
    return "\n".join([*(f"{name}' = {rate}" for name, rate in rates.items()), *constants])

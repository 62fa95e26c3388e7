"""Money buys finished trials, however wrong the forecast."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from abio_baselines.llm.chat import Message, Prompt, Reply, Usage
from abio_harness.config.endpoint import Endpoint
from abio_harness.paid.allocation import Claim
from abio_harness.paid.failures import Paused
from abio_harness.paid.gate import Gate
from abio_harness.paid.ledger import Ledger
from support.mock_provider import Answer

TRIALS = 48
CENT = 10_000  # tokens


class PricedProvider:
    """Bills the tokens that a prompt names, with no HTTP, so that many sweeps take a second."""

    endpoint, key = Endpoint(model="openai/priced"), "key"
    tariff = SimpleNamespace(
        worst_case=lambda prompt: prompt.max_tokens / CENT / 100,
        cost=lambda usage, region=None: usage.output_tokens / CENT / 100,
    )

    def send(self, prompt):
        time.sleep(0.0005)
        usage = Usage(input_tokens=9, output_tokens=int(prompt.system))
        return Reply(text="", model="priced", usage=usage)


def real_costs(draw, forecast, error):
    """Each trial's cost by reply. Its total is 0.2 to 5 times the forecast."""
    shared = 0.2 * 25 ** draw.random()
    for _ in range(TRIALS):
        ratio = 0.2 * 25 ** draw.random() if error == "each trial's own" else shared
        shape = {
            "steeper": [usd * number for number, usd in enumerate(forecast, 1)],
            "more replies": forecast + forecast[-1:] * len(forecast),
        }.get(error, forecast)
        noisy = [usd * draw.uniform(0.5, 1.5) for usd in shape]
        yield [usd * ratio * sum(forecast) / sum(noisy) for usd in noisy]


def sweep(path, seed, error):
    """The money left in unfinished trials and that left unspent, in the dearest trial's cost."""
    draw = random.Random(f"{seed}/{error}")
    forecast = [0.01 * (3 + number) for number in range(draw.randint(4, 14))]
    costs = list(real_costs(draw, forecast, error))
    ceiling = draw.uniform(0.05, 0.7) * sum(map(sum, costs))
    provider, finished = PricedProvider(), set()

    def play(rank):
        trial = str(rank)
        with suppress(Paused), gate.running(trial, Claim(rank, sum(forecast), "agent", forecast)):
            for number, usd in enumerate(costs[rank]):
                tokens = round(100 * CENT * usd)
                prompt = Prompt(str(tokens), (Message("user", "Go."),), 2 * tokens)
                gate.send(
                    provider.endpoint, prompt, trial=trial, call=str(number), audit=lambda _: []
                )
            finished.add(trial)

    with closing(Ledger(path)) as ledger:
        gate = Gate(ledger, ceiling, [provider])
        with ThreadPoolExecutor(draw.choice([2, 8, 32, 32])) as pool:
            list(pool.map(play, range(TRIALS)))
    dearest = max(map(sum, costs))
    unfinished = ledger.total - sum(map(ledger.cost, finished))
    return unfinished / dearest, (ceiling - ledger.total) / dearest


@pytest.mark.parametrize("error", ["shared", "each trial's own", "steeper", "more replies"])
@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 50))]
)
def test_at_most_two_trials_worth_is_left_in_unfinished_trials(path, monkeypatch, seed, error):
    monkeypatch.setattr("os.fsync", lambda _: None)
    unfinished, unspent = sweep(path, seed, error)
    print(f"unfinished {unfinished:.2f}")
    assert unfinished <= 2 and 0 <= unspent <= 1


@pytest.mark.parametrize("workers", [8, 32])
def test_a_model_that_costs_far_more_than_its_forecast_finishes_trials(server, paid_run, workers):
    server.play(Answer(output_tokens=1500, delay=0.01))
    run = paid_run(model={"max_tokens": 2000}, turns=6, trials=32, cost_ceiling_usd=1.5)
    assert run.run(f"--workers={workers}") == 3
    costs = [record["cost_usd"] for record in run.records]
    assert server.bill - sum(costs) <= max(costs) and len(costs) >= 1.5 // max(costs) - 1

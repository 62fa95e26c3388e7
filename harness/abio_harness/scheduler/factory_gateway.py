"""The trial of a factory that has a model: played on a worker, with its gateway here."""

from collections.abc import Callable
from dataclasses import replace

from abio_harness.common.listening import address_of, listen
from abio_harness.gateway.server import open_gateway
from abio_harness.gateway.trial import Gateway
from abio_harness.lab_trial.trial import make_env
from abio_harness.paid.gate import Gate
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


def play(trial: Trial, gate: Gate, on_worker: Callable[[Trial, Gateway], Record]) -> Record:
    with make_env(trial, trial.agent.plays_in) as env, listen("127.0.0.1", 0) as listener:
        env.reset(seed=trial.world_seed)  # This copy of the world is for the audit.
        with open_gateway(gate, trial, listener, env.get_wrapper_attr("audit")) as gateway:
            variables = gateway.variables(address_of(listener))
            record = on_worker(replace(trial, gateway=variables), gateway)
    return gateway.finish(record)

"""A command's trial: checked before the run, and played between its lab and its gateway."""

import json
import secrets
import socket
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abio_env.extras import require
from abio_harness.command_trial import contents
from abio_harness.command_trial.prompt import limits_of, prompt_for
from abio_harness.command_trial.sandbox import (
    FILES,
    MAX_PRINTED_BYTES,
    PORTS,
    SandboxedCommand,
    launch_in,
)
from abio_harness.config.spec import CommandSpec, Spec
from abio_harness.gateway.server import open_gateway
from abio_harness.gateway.trial import Gateway
from abio_harness.paid.gate import Gate
from abio_harness.sandbox.launch import SYSTEM_LIBRARIES, launch
from abio_harness.trials.factory_sources import Sources, refuse_edits
from abio_harness.trials.failures import failed, stop_if_asked
from abio_harness.trials.grid import Places, Trial
from abio_harness.trials.records import Record

if TYPE_CHECKING:
    from abio_harness.command_trial.lab import TrialLab

DEFAULT_TIMEOUT = 3600.0  # seconds, so that no hang holds up a run for good
SECONDS_TO_LEAVE = 30.0  # after the episode's end, for a last reply and a summary
_STOPPED = "its command exited before the episode's end"


def check(spec: Spec, agent: CommandSpec, places: Places, private: Sequence[Path]) -> Sources:
    """The hashes of the agent's files, or ValueError. It runs nothing that the spec names."""
    require("mcp", "mcp")
    given = list(contents.files_of(agent, places.home).values())
    if agent.sandbox.launcher:
        launch(agent.sandbox.launcher)
    else:
        mounts = contents.mounts_of(agent, places.home)
        given += mounts.whole
        for file in places.files.values():
            if any(map(file.is_relative_to, [*mounts.system, *map(Path, SYSTEM_LIBRARIES)])):
                raise ValueError(f"{file} lies where a sandbox can read it: move it")
    contents.refuse_secrets(given, [*private, places.home, *places.files.values()])
    with tempfile.TemporaryDirectory(prefix="abio-") as temporary:
        folder = Path(temporary)
        sources = contents.copy_files(agent, places.home, folder / FILES)
        if not agent.sandbox.launcher:
            idle = agent.model_copy(update={"command": "true"})
            how = launch_in(folder, idle, places)
            SandboxedCommand(how, idle, {}, limits_of(spec, agent)).close()
    return sources


def play(trial: Trial, sources: Sources, gate: Gate | None = None) -> Record:
    """Play a trial in a new sandbox. `sources` are from `check`, and `gate` is for its model."""
    from abio_harness.command_trial.lab import TrialLab  # It needs the mcp extra.

    agent, token, gateway = trial.agent, secrets.token_urlsafe(24), None
    assert isinstance(agent, CommandSpec)
    with ExitStack() as stack:
        # The outer folder is closed to other users, and holds what the sandbox must not see.
        outer = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="abio-")))
        (folder := outer / "sandbox").mkdir()
        refuse_edits(agent, sources, contents.copy_files(agent, trial.places.home, folder / FILES))
        lab, limits = TrialLab(trial, outer / "calls.jsonl"), limits_of(trial.spec, agent)
        stack.enter_context(lab.served(stack.enter_context(_listen(folder / "lab")), token))
        variables = {
            "ABIO_URL": f"http://127.0.0.1:{PORTS['lab']}/mcp",
            "ABIO_TOKEN": token,
            "ABIO_PROMPT": prompt_for(agent, limits, bool(lab.episode.lab.fits)),
            "ABIO_LIMITS": json.dumps(limits),
        }
        if gate:
            listener = stack.enter_context(_listen(folder / "gateway"))
            audit = lab.episode.lab.audit
            gateway = stack.enter_context(open_gateway(gate, trial, listener, audit))
            lab.clock.paused_seconds = lambda: gateway.paused_seconds
            variables |= gateway.variables(f"http://127.0.0.1:{PORTS['gateway']}")
            variables["ABIO_MODEL"] = gateway.model.model_name
            variables["ABIO_MAX_TOKENS"] = str(gateway.model.max_tokens)
        how = launch_in(folder, agent, trial.places)
        with closing(SandboxedCommand(how, agent, variables, limits)) as sandbox:
            _wait(sandbox, lab, gateway)
        lab.episode.abandon(_STOPPED)
    assert lab.record
    fields = {
        "cost_usd": 0.0,
        "cpu_seconds": sandbox.report.get("cpu_seconds"),
        "exit_status": sandbox.report.get("exit_status"),
        "output": sandbox.output,
        "sealed": not agent.sandbox.launcher,  # We cannot see what a launcher lets in.
    }
    if lab.record.terminal_reason == "abandoned":
        fields |= _cause(lab.record, sandbox, limits)
    record = lab.record.model_copy(update=fields)
    record = gateway.finish(record) if gateway else record
    if record.terminal_reason == "error":
        stop_if_asked(trial, f"{sandbox.output[-2000:]}\n{record.error}")
    return record


def _listen(path: Path) -> socket.socket:
    return socket.create_server(str(path), family=socket.AF_UNIX)


def _wait(sandbox: SandboxedCommand, lab: "TrialLab", gateway: Gateway | None) -> None:
    """Until the command exits, or must be stopped."""
    last_open = time.monotonic()
    lab.clock.tick()
    while sandbox.read() and sandbox.printed_bytes <= MAX_PRINTED_BYTES:
        lab.clock.tick()
        lab.episode.expire()
        if gateway and gateway.stopped:
            return
        if not lab.record:
            last_open = time.monotonic()
        elif lab.record.error or time.monotonic() - last_open > SECONDS_TO_LEAVE:
            return


def _cause(record: Record, sandbox: SandboxedCommand, limits: dict[str, float]) -> dict[str, Any]:
    """Why an episode was left unfinished, unless its command simply gave it up."""
    limit, status = sandbox.report.get("limit"), sandbox.report.get("exit_status")
    if record.seconds >= limits["seconds"]:
        return failed("out_of_time", f"it ran past the trial_timeout of {limits['seconds']:g} s")
    if record.error != _STOPPED:
        return {}
    if limit == "cpu_seconds":
        return failed("out_of_time", f"it used up the trial_cpu_seconds of {limits[limit]:g}")
    if limit:
        return failed("error", f"it reached the sandbox's limit on {limit}, {limits[limit]}")
    if sandbox.printed_bytes > MAX_PRINTED_BYTES:
        return failed("error", f"it printed over {MAX_PRINTED_BYTES:,} bytes")
    if not sandbox.report:
        return failed("error", "its sandbox was killed")
    last_line = sandbox.output.strip().rpartition("\n")[2]
    cause = f"its command exited with status {status}: {last_line:.300}"
    return failed("error", cause) if status else {}

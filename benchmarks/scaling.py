"""CPU seconds and peak memory of each interface, on a least job, a usual one, and ten times that.

    python benchmarks/scaling.py [WORD ...]

Each job is a process of its own, so start-up is included. With words, only the jobs whose titles
hold one are run, and a command that reads a run needs the job that writes it. `abio openenv` needs
a virtual environment of its own, with the `openenv` extra.
"""

import asyncio
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np

HERE = Path(__file__).resolve()
sys.path.insert(0, str(HERE.parents[1] / "tests"))
ABIO = [sys.executable, "-m", "abio_harness"]
os.environ["no_proxy"] = "127.0.0.1"


def steps(view, count):
    env = gym.make(f"abio_env:abio/Diagnose{view}-v1")
    env.reset(seed=0)
    action = {"-Flat": 0, "-Graph": 0}.get(view, '{"verb": "wait"}')
    for _ in range(count):
        if env.step(action)[2]:
            env.reset()


def batch(name, count, **dials):
    envs, random = (
        gym.make_vec(f"abio_env:abio/{name}-v1", count, **dials),
        np.random.default_rng(0),
    )
    _, info = envs.reset(seed=0)
    for _ in range(30):
        masks = info["action_mask"]
        *_, info = envs.step((random.random(masks.shape, np.float32) * masks).argmax(axis=1))


def graded(level):
    from abio_wrappers import LabTools

    tools = LabTools(gym.make("abio_env:abio/Theorize-Text-v1", level=level), fits=1)
    for seed in range(3):
        tools.reset(seed)
        tools.wait(8)
        tools.check(key := tools.env.get_wrapper_attr("key"))
        tools.commit(key)
        assert tools.score > 0.99


def team(episodes):
    from abio_wrappers import team_env

    env = team_env("diagnose-v1", size=3, view="text")
    for seed in range(episodes):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            env.step(None if env.last()[2] else '{"verb": "pass", "say": "Nothing."}')


def society(population):
    from abio_env.society import parallel_env

    env = parallel_env(version=1, population=population, ticks=100)
    seen, _ = env.reset(seed=0)
    while env.agents:
        seen, *_ = env.step(
            {name: env.action_space(name).sample(seen[name]["action_mask"]) for name in env.agents}
        )


def fit(experiments):
    lines = ["experiment,time,A"]
    for start in range(1, experiments + 1):
        lines += [f"{start},{time},{start * math.exp(-0.3 * time)}" for time in range(12)]
    Path("data.csv").write_text("\n".join(lines))
    Path("theory.txt").write_text("A -> ; k*A\nk = 1")
    subprocess.run([*ABIO, "fit", "theory.txt", "data.csv"], check=True)


def paid(trials, **entry):
    from support.mock_provider import DUMMY_KEY, MockProvider

    os.environ["ANTHROPIC_API_KEY"] = DUMMY_KEY
    with MockProvider() as server:
        sweep(server.entry(**entry), trials, cost_ceiling_usd=1000)


def sweep(agent, trials, **keys):
    spec = {"task": "diagnose", "agents": [agent], "trials": trials, **keys}
    Path("spec.yaml").write_text(json.dumps(spec))
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*ABIO, "run", "spec.yaml", "--workers=1", f"--out={out}"], check=True)


def study(ticks):
    sweep("scripted", 1, task="society", dials={"ticks": ticks})


def served(trials):
    from mcp import Client, StdioServerParameters

    serve = f"serve diagnose --trials {trials} --name x --out served{trials} --stdio".split()
    server = StdioServerParameters(command=ABIO[0], args=ABIO[1:] + serve, env=dict(os.environ))

    async def play():
        async with Client(server) as client:
            for _ in range(trials):
                brief = (await client.call_tool("next_episode", {})).content[0].text
                for tool in ("wait", "commit"):
                    await client.call_tool(tool, {"episode": brief.split()[1]})

    asyncio.run(play())


def played(turns):
    lines = "wait\n" * turns + "commit\n"
    command = [*ABIO, "play", "diagnose", "--seed=0", f"--dial=max_turns={turns + 1}"]
    subprocess.run(command, input=lines, text=True, check=True)


def watched(ticks, live):
    """Follow a society to its last tick, as the page does."""
    from support.watching import page_socket, started

    spec = {"task": "society", "agents": ["scripted"], "trials": 1, "dials": {"ticks": ticks}}
    Path("spec.yaml").write_text(json.dumps(spec))
    source = ["spec.yaml", "--out"] if live else []
    with started(*source, f"watched{ticks}") as (_, link), page_socket(link, max_size=None) as page:
        page.send('{"do": "speed", "number": 1000000}')
        page.send('{"do": "play"}')
        for frame in map(json.loads, page):
            assert frame["mode"] != "stopped"
            if frame["mode"] == "recording" and frame["tick"] == ticks:
                break


def openenv(episodes):
    from openenv import GenericEnvClient

    from support.tool_play import server

    with (
        server("diagnose", command=[*ABIO, "openenv"]) as served,
        GenericEnvClient(base_url=served.url).sync() as lab,
    ):
        for seed in range(episodes):
            lab.reset(seed=seed)
            lab.step({"verb": "wait"})
            assert lab.step({"verb": "commit", "answer": None}).done


def inspect(trials):
    from inspect_ai import eval
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def reply(*_):
        output = ModelOutput.for_tool_call("mockllm/model", "commit", {})
        output.usage = ModelUsage(total_tokens=1)  # or the mock would download a tokeniser
        return output

    model = get_model("mockllm/model", custom_outputs=reply)
    arguments = {"task": "diagnose", "trials": trials}
    (log,) = eval("abio_env/lab", task_args=arguments, model=model, log_dir=f"log{trials}")
    assert log.status == "success"


# By title, the usual size, and a function of the size or the arguments of `abio`.
JOBS = {
    "Gymnasium, typed: steps": (1000, partial(steps, "")),
    "Gymnasium, Text: steps": (1000, partial(steps, "-Text")),
    "Gymnasium, Flat: steps": (1000, partial(steps, "-Flat")),
    "Gymnasium, Graph: steps": (1000, partial(steps, "-Graph")),
    "make_vec, Flat: envs": (1000, partial(batch, "Diagnose-Flat")),
    "make_vec, Mixed-Graph: envs": (200, partial(batch, "Mixed-Graph")),
    "LabTools, three theorize episodes: level": (2, graded),
    "PettingZoo, a team: episodes": (20, team),
    "PettingZoo, the society: agents": (16, society),
    "abio run, reference: trials": (50, "run diagnose --trials {n} --out run{n} --workers 1"),
    "abio verify: trials": (50, "verify run{n} --workers 1"),
    "abio report: trials": (50, "report run{n}"),
    "abio dataset: trials": (50, "dataset run{n} --workers 1 --allow-test"),
    "abio harbor: trials": (50, "harbor run{n} --out harbor{n}"),
    "abio run, mini-v1: entries": (
        4,
        "run mini-v1 $(seq -f '--agent agent%g=random' {n}) --out suite{n} --workers 1",
    ),
    "abio leaderboard: entries": (4, "leaderboard suite{n} --out site{n} --workers 1"),
    "abio run, generalist: trials": (10, partial(sweep, "generalist")),
    "abio run, a team: trials": (10, partial(sweep, {"name": "reference", "team": {"size": 3}})),
    "abio run, a mock model: trials": (5, paid),
    "abio run, a command: trials": (5, partial(paid, name="x", command="lab look")),
    "abio run, a society: ticks": (400, study),
    "abio watch, live: ticks": (400, partial(watched, live=True)),
    "abio watch, a recording: ticks": (400, partial(watched, live=False)),
    "abio play: turns": (40, played),
    "abio serve: trials": (30, served),
    "abio openenv: episodes": (100, openenv),
    "Inspect, a mock model: trials": (30, inspect),
    "abio import: trials": (30, "import log{n}/*.eval --out imported{n}"),
    "abio fit: experiments": (10, fit),
    "abio export: level": (2, "export theorize --dial level={n}"),
    "abio simulate: steps": (
        10_000,
        f"simulate {shlex.quote(str(HERE.parents[1]))}/examples/relay.xml --end 100 --steps {{n}}",
    ),
    "abio train, PPO: steps": (10_000, "train delta --steps {n} --test-worlds 2 --out ppo{n}"),
    "abio certify: worlds": (
        20,
        "certify delta --difficulty easy --worlds $(({n} + 1)) --workers 1",
    ),
}


def measure(title, size, folder):
    job = JOBS[title][1]
    command = shlex.join([sys.executable, str(HERE), "--job", title, str(size)])
    if isinstance(job, str):
        command = f"{shlex.join(ABIO)} {job.format(n=size)}"
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(command, shell=True, cwd=folder, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            said.seek(0)
            return f"failed: {said.read()[-300:]!r}"
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main(*words):
    if words[:1] == ("--job",):
        return JOBS[words[1]][1](int(words[2]))
    print("| Job: its unit | Usual size | One | Usual | Ten times |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for title, (usual, _) in JOBS.items():
            if not words or any(word in title for word in words):
                figures = [measure(title, size, folder) for size in (1, usual, 10 * usual)]
                print(f"| {title} | {usual:,} | {' | '.join(figures)} |", flush=True)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])

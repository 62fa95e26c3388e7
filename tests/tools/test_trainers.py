"""The real TRL, OpenEnv and verifiers. They conflict with our pins, so each has its own venv."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support.manual import ROOT, snippets
from support.mock_provider import DUMMY_KEY, Answer, MockProvider
from support.runs import abio, records, run_spec
from support.tool_play import TASKS, script, server, text_env, world_seed

pytestmark = pytest.mark.slow

PACKAGES = {
    "trl": ["trl==1.20.0", "openenv==0.10.0"],
    "transformers": ["transformers==5.27.1"],
    # This is the newest OpenEnv that the MCP SDK which verifiers pins allows.
    "verifiers": ["verifiers[openenv]==0.4.0", "openenv==0.4.1", "fastmcp==4.1.1", "uv"],
}
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}

GUESSER = """
import random

class Guesser:
    def __init__(self, context):
        self.random = random.Random(context.seed)

    def act(self, observation, info):
        if "brief" in info:
            return {"verb": "wait", "duration": 1}
        return {"verb": "commit", "answer": self.random.choice(["up", "down", "same"])}
"""

OPENENV_CLIENT = """
import json, sys
from openenv import GenericEnvClient

url, seed, actions = json.load(sys.stdin)
with GenericEnvClient(base_url=url).sync() as one, GenericEnvClient(base_url=url).sync() as other:
    steps = [one.reset(seed=seed)]
    twin = other.reset(seed=seed)
    steps += [one.step(action) for action in actions]
    for part in (actions[:2], actions[2:]):
        whole = other.step({"verb": "run", "actions": part})
    steps += [twin, whole, one.step(actions[-1])]
    try:
        other.reset(seed=seed, samples=4)
    except RuntimeError as refusal:
        assert "not samples" in str(refusal) and "--dial" in str(refusal)
    else:
        sys.exit("a dial at reset was ignored")
print(json.dumps([[step.observation["text"], step.reward, step.done] for step in steps]))
"""

LEVEL_CLIENT = """
import json, sys
from openenv import GenericEnvClient

url, action = json.load(sys.stdin)
with GenericEnvClient(base_url=url).sync() as lab:
    print(json.dumps([lab.reset(seed=7, level=2).observation["text"], lab.step(action).reward]))
"""


@pytest.fixture
def python_with(request):
    """The Python of a venv that adds some packages to ours, and is kept in pytest's cache."""

    def prepare(name):
        home = request.config.cache.mkdir(f"venv-{name}")
        python, installed = home / "bin/python", home / "installed.json"
        if not installed.exists() or json.loads(installed.read_text()) != PACKAGES[name]:
            venv.create(home, symlinks=True)
            # Seeing our packages, pip finds PyTorch installed and downloads no other build.
            own = Path(sysconfig.get_path("purelib", vars={"base": home}))
            ours = sysconfig.get_path("purelib")
            (own / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
            subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES[name]], check=True)
            installed.write_text(json.dumps(PACKAGES[name]))
        return python

    return prepare


def openenv_server(python, task):
    return server(task, "--dial", "split=test", command=[python, "-m", "abio_harness", "openenv"])


def streamed(text):
    """A chat completion as a stream of one chunk, since verifiers always asks for a stream."""
    choice = {
        "index": 0,
        "delta": {"role": "assistant", "content": text},
        "finish_reason": "stop",
    }
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "my-model"}
    events = f"data: {json.dumps(chunk | {'choices': [choice]})}\n\ndata: [DONE]\n\n"
    return Answer(raw=events.encode(), headers={"content-type": "text/event-stream"})


def test_trl_fine_tunes_on_our_dataset_and_then_takes_steps_of_grpo(python_with, tmp_path):
    (tmp_path / "guesser.py").write_text(GUESSER)
    agents = [{"name": "guesser", "factory": "guesser.py:Guesser"}]
    dials = {"split": "train", "difficulty": "easy"}
    run = run_spec(tmp_path, task="predict-v0", agents=agents, dials=dials, trials=60)
    assert abio("dataset", run, "--format", "tools") == 0
    script_path, example = ROOT / "tests/support/tiny_model.py", ROOT / "examples/trl_grpo.py"
    python, model, variables = python_with("trl"), tmp_path / "model", os.environ | OFFLINE
    subprocess.run(
        [python, script_path, run / "tools.jsonl", example, model], env=variables, check=True
    )

    result = json.loads((model / "result.json").read_text())
    groups = [result["rollouts"][start : start + 8] for start in (0, 8, 16)]
    assert [len({rollout["seed"] for rollout in group}) for group in groups] == [1, 1, 1]
    assert len({group[0]["seed"] for group in groups}) == 3
    env = text_env("predict-v0", **dials)
    for rollout in result["rollouts"]:
        env.reset(seed=rollout["seed"])
        assert sum(env.step(action)[1] for action in rollout["actions"]) == rollout["reward"]
    means = [sum(rollout["reward"] for rollout in group) / 8 for group in groups]
    assert [step["reward"] for step in result["log"][:3]] == pytest.approx(means)
    assert any(0 < mean < 1 for mean in means)
    assert result["moved"] > 0

    options = ["--model", model, "--steps", "1", "--tokens", "200", "--cpu", "--out"]
    for name, task in {"plain": [], "levels": ["--task", "theorize", "--levels", "2", "3"]}.items():
        subprocess.run(
            [python, example, *options, tmp_path / name, *task], env=variables, check=True
        )
        assert (tmp_path / name / "model.safetensors").exists()


def test_the_fine_tuning_example_runs_from_lessons_to_report(python_with, tmp_path):
    paths = ROOT / "tests/support/tiny_fine_tune.py", ROOT / "examples/fine_tune.py"
    subprocess.run([python_with("transformers"), *paths, tmp_path], check=True)
    tuned, untuned, controls = (
        records(tmp_path / "run" / x) for x in ("tuned", "untuned", "controls")
    )
    assert len({record["world_seed"] for record in tuned + untuned + controls}) == 2
    assert [record["actions"][-1]["answer"] for record in tuned] == ["m01 -> m02; m01", None]
    assert max(controls, key=lambda record: record["score"])["agent"] == "teacher"


def test_openenv_takes_a_level_and_pays_the_shaped_reward(python_with):
    python, env = (
        python_with("trl"),
        text_env("theorize-v1", level=2, reward="shaped", split="train"),
    )
    commit = {"verb": "commit", "answer": "m01' = -m01"}
    expected = [env.reset(seed=7)[0], env.step(commit)[1]]
    dials = ["--dial", "level=1", "--dial", "reward=shaped"]
    with server("theorize-v1", *dials, command=[python, "-m", "abio_harness", "openenv"]) as served:
        request = json.dumps([served.url, commit])
        printed = subprocess.check_output(
            [python, "-c", LEVEL_CLIENT], input=request, text=True, env=os.environ | OFFLINE
        )
    assert json.loads(printed) == expected and expected[1] > 0


@pytest.mark.parametrize("task", TASKS)
def test_openenv_gives_the_texts_and_score_of_env_step(python_with, task):
    python, (actions, score, texts) = python_with("trl"), script(task)
    with openenv_server(python, task) as served:
        request = json.dumps([served.url, world_seed(task), actions])
        printed = subprocess.check_output(
            [python, "-c", OPENENV_CLIENT], input=request, text=True, env=os.environ | OFFLINE
        )
    *steps, twin, whole, past_the_end = json.loads(printed)
    assert [text for text, _, _ in steps] == texts
    assert [step[1:] for step in steps[1:]] == [[0, False]] * (len(actions) - 1) + [[score, True]]
    assert (twin[0], whole[1:], past_the_end[1:]) == (texts[0], [score, True], [0, True])


@pytest.mark.parametrize("servers_venv", ["trl", "verifiers"])
def test_verifiers_plays_a_group_on_one_world(python_with, tmp_path, servers_venv):
    actions, score, texts = script("pressure-v0")

    def reply(request):
        """In prose at first, which verifiers cannot parse, and then as bare JSON."""
        said = [json.loads(text)["observation"]["text"] for text in request.messages[::2]]
        assert said == texts[: len(said)]
        action = json.dumps(actions[len(said) - 1])
        return streamed(action if said[1:] else f"I will start with {action}, to be safe.")

    python = python_with("verifiers")
    with (
        openenv_server(python_with(servers_venv), "pressure-v0") as served,
        MockProvider(reply) as model,
    ):
        (settings,) = snippets(ROOT / "docs/fine-tuning.md", "toml")
        for theirs, ours in {
            "http://127.0.0.1:8000": served.url,
            "http://127.0.0.1:8080/v1": model.url,
            "{ seed = 0 }, { seed = 1 }": f"{{ seed = {world_seed('pressure-v0')} }}",
        }.items():
            assert theirs in settings
            settings = settings.replace(theirs, ours)
        (tmp_path / "lab.toml").write_text(settings)
        path = os.pathsep.join([str(python.parent), os.environ["PATH"]])
        variables = {"MODEL_API_KEY": DUMMY_KEY, "PATH": path, "UV_PYTHON": sys.executable}
        subprocess.run(
            [python.with_name("vf-eval"), "@", "lab.toml", "--no-rich", "-r", "2"],
            cwd=tmp_path,
            env=os.environ | OFFLINE | variables,
            check=True,
        )
    (stored,) = tmp_path.glob("outputs/*/traces.jsonl")
    episodes = [json.loads(line) for line in stored.read_text().splitlines()]
    rewards = [episode["traces"][0]["rewards"]["openenv_reward"]["score"] for episode in episodes]
    assert rewards == [score, score]

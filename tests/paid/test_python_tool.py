"""A model's Python, in the real sandbox."""

import inspect
import json
import re
import shlex
import shutil
import statistics
import sys
from contextlib import closing
from pathlib import Path

import pytest

import abio_env
from abio_baselines.llm.settings import SandboxSettings
from abio_harness.sandbox.launch import launch
from abio_harness.sandbox.process import Sandbox
from support import sandbox_fit
from support.browser import opened
from support.mock_provider import DUMMY_KEY, PROVIDERS, WAIT, Answer
from support.runs import abio, rewrite, wait_until

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
COMMIT = '{"verb": "commit", "answer": null}'


def code(text):
    return json.dumps({"notes": "", "python": text, "action": None})


def with_python(**sandbox):
    return {"tools": ["python"], "sandbox": sandbox}


def outputs(record):
    return [run["output"] for run in record["python"]]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_code_takes_no_turn_keeps_its_state_and_has_the_readings(server, paid_run, provider):
    server.play(
        code("import scipy.special\nx = float(scipy.special.gamma(5))"),
        '{"verb": "wait", "duration": 2}',
        code("print(json.dumps([x, brief['probes'], readings[-1], actions]))"),
        code("import json; json.dumps([x, brief['probes'], readings[-1], actions])"),
        COMMIT,
    )
    run = paid_run(provider, with_python())
    record = run.record()
    assert [action["verb"] for action in record["actions"]] == ["wait", "commit"]
    assert outputs(record)[:2] == ["", "NameError on line 1: name 'json' is not defined"]
    assert outputs(record)[2] in server.requests[-1].messages[-1]
    env = run.first_env()
    env.step({"verb": "wait", "duration": 2})
    levels = {name: row[-1] for name, row in env.get_wrapper_attr("truth")()["readings"].items()}
    x, probes, last, actions = json.loads(outputs(record)[2].strip("'"))
    assert (x, probes) == (24, env.get_wrapper_attr("brief")["probes"])
    assert last == pytest.approx({"turn": 2, **levels}, rel=1e-3)
    assert actions == [{"verb": "wait", "duration": 2, "turn": 0, "accepted": True}]
    assert record["tools"] == ["python"] and run.verify() == 0


def test_the_code_finds_no_manifest_key_package_or_server(server, paid_run):
    run = paid_run(model=with_python())
    package = Path(abio_env.__file__)
    server.play(
        code(f"open({str(run.folder / 'manifest.json')!r})"),
        code(f"open({str(package)!r})"),
        code("import abio_env"),
        code(f"import socket; socket.create_connection(('127.0.0.1', {server.server_port}), 5)"),
        code("open('/notes', 'w')"),
        code("import os; print(os.environ)"),
        code(
            "[f'{folder}/{name}' for folder, folders, files in os.walk('/')"
            " for name in folders + files if name.startswith('abio') or name == 'records.jsonl']"
        ),
        COMMIT,
    )
    *errors, variables, found = outputs(run.record())
    kinds = ["FileNotFoundError"] * 2 + ["ModuleNotFoundError", "ConnectionRefusedError", "OSError"]
    assert [error.split()[0] for error in errors] == kinds
    assert "KEY" not in variables and DUMMY_KEY not in variables and found == "[]"


def test_a_private_folder_among_the_libraries_is_hidden():
    private = Path(json.__file__).parents[1] / "unittest"
    with closing(Sandbox(launch((), [private]), SandboxSettings())) as sandbox:
        assert sandbox.run(f"import os; os.listdir({str(private)!r})", {}) == "[]"


def test_code_past_a_limit_gets_a_short_error_and_the_episode_goes_on(server, paid_run):
    server.play(
        code("kept = 7"),
        code("while True:\n    try: pass\n    except Exception: pass"),
        code("np.ones(10**11)"),
        code("while True: print('flood ' * 50)"),
        code("import os; os.write(1, b'x' * 10**7); input()"),
        code("print('é' * 300); kept"),
        code("kept"),
        code("os._exit(0)"),
        code("kept"),
        code("'one too many'"),
        COMMIT,
    )
    record = paid_run(model=with_python(seconds=0.3, output_bytes=400, calls=9)).record()
    expected = ["", "over 0.3 seconds", "MemoryError", "far too much", "EOFError", "cut off", "7"]
    for words, output in zip([*expected, "restarted", "NameError"], outputs(record), strict=True):
        assert words in output and len(output.encode()) <= 400
    assert "no Python calls are left" in server.requests[-1].messages[-1]
    assert record["terminal_reason"] == "committed"


@pytest.mark.parametrize("prelude", ["", "import signal; signal.signal(14, signal.SIG_IGN); "])
def test_code_that_only_waits_is_stopped_too(monkeypatch, prelude):
    monkeypatch.setattr("abio_harness.sandbox.process.GRACE_SECONDS", 0.2)
    with closing(Sandbox(launch(()), SandboxSettings(seconds=0.05))) as sandbox:
        assert "ran out of time" in sandbox.run(f"{prelude}import time; time.sleep(1000)", {})


def test_a_bare_except_a_fork_and_a_thread_gain_no_time_and_no_second_answer():
    with closing(Sandbox(launch(()), SandboxSettings(seconds=0.3))) as sandbox:
        sandbox.run("def spin():\n    while True: pass", {})
        assert "over 0.3 seconds" in sandbox.run("try: spin()\nexcept: pass\nspin()", {})
        assert sandbox.run("import os; child = os.fork()", {}) == ""
        assert sandbox.run("os.waitpid(child, 0)[1]", {}) == "0"
        assert sandbox.run("import threading; threading.Thread(target=spin).start()", {}) == ""
        wait_until(lambda: sandbox._process.poll() is not None, seconds=30)
        assert "restarted" in sandbox.run("1", {})


def test_a_resumed_run_pays_for_no_reply_twice_though_the_output_varies(server, paid_run):
    server.play(
        code("import os; kept = 7; os.urandom(8).hex()"),
        WAIT,
        Answer(status=401),
        code("kept"),
        COMMIT,
    )
    run = paid_run(model=with_python())
    assert run.run() == 3
    record = run.record()
    assert len(server.requests) == 5 and record["cost_usd"] == pytest.approx(server.bill)
    assert outputs(record)[0] in server.requests[1].text and outputs(record)[1] == "7"
    assert run.verify() == 0
    rewrite(run.folder, lambda stored: stored[0]["python"][1].update(output="8"))
    assert run.verify() == 1


def test_output_is_audited_but_what_the_model_made_up_is_no_taint(server, paid_run):
    server.play(code("print(f'species_{0}')"), code("print('0_noitcaer'[::-1])"), COMMIT)
    record = paid_run(model=with_python()).record()
    assert (record["taint"], len(server.requests)) == (["secret name reaction_0"], 2)


def test_with_no_sandbox_the_run_is_refused(server, paid_run, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    run = paid_run(model=with_python(calls=3))
    assert (run.run(), server.requests, run.folder.exists()) == (2, [], False)
    assert "apt install bubblewrap" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("launcher", "cause"),
    [
        ("no-such-launcher run", "no-such-launcher, is not installed"),
        (sys.executable, "abio-env can be imported there"),
        ("false", "does not start"),
    ],
    ids=range(3),
)
def test_a_launcher_that_seals_nothing_is_refused(paid_run, capsys, launcher, cause):
    assert paid_run(model=with_python(launcher=launcher)).run() == 2
    assert cause in capsys.readouterr().err


def test_a_dry_run_executes_no_launcher(paid_run, tmp_path):
    run = paid_run(model=with_python(launcher=f"sh -c 'echo > {tmp_path}/executed'"))
    assert run.run("--dry-run") == 0 and not (tmp_path / "executed").exists()
    assert run.run() == 2 and (tmp_path / "executed").exists()


def test_a_named_launcher_runs_the_code_and_gets_no_key(server, paid_run):
    own = launch(())
    # Like a container's image, this Python finds NumPy by itself.
    shim = f"import sys; sys.path += {own.paths!r}; exec(sys.argv[-1])"
    server.play(code("import os; 'NAMED' in os.environ, 'KEY' in str(os.environ)"), COMMIT)
    command = [*own.sandbox, "--setenv", "NAMED", "1", *own.python, "-c", shim]
    record = paid_run(model=with_python(launcher=shlex.join(command))).record()
    assert outputs(record) == ["(True, False)"]


def test_the_dry_run_prices_the_code_and_its_output(server, paid_run, capsys):
    def priced(run):
        assert run.run("--dry-run") == 0
        total = next(x for x in capsys.readouterr().out.splitlines() if x.startswith("total"))
        return [float(amount) for amount in total.split("$")[1:]]

    settings = {"max_tokens": 300, "attempts": 1}
    plain = priced(paid_run(model=settings))
    run = paid_run(model=settings | with_python(calls=6))
    expected, worst = priced(run)
    server.play(*[code("print('1' * 5000)").ljust(899, ".")] * 6, WAIT.ljust(899, "."))
    run.record()
    assert 1.5 * plain[0] < expected < server.bill < worst < 6 * server.bill


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_shows_thinking_code_and_output_as_text(server, paid_run):
    markup = "<img src=x onerror=alert(1)>"
    server.play(f"<think>{markup} hm</think>{code(f'print({markup!r} * 2)')}", COMMIT)
    run = paid_run("openai-chat", with_python())
    assert run.run() == abio("report", run.folder) == 0
    with opened(run.folder / "report.html") as page:
        shown = page.locator("#trial").inner_text()
        assert all(text in shown for text in (f"{markup} hm", f"{markup!r} * 2", markup * 2))
        assert page.locator("img:not(.plot)").count() == 0


def theorist(request):
    """Runs every experiment in one reply, fits in the sandbox, and commits what that printed."""
    if len(request.messages) == 1:
        names, actions = re.findall(r"m\d+", request.messages[0]), []
        for sample in range(6):
            first, second = names[sample % 3], names[(sample + 1 + sample // 3) % 3]
            for lever, value, turns in [(first, 99, 5), (second, 0.1 if sample < 3 else 99, 5)]:
                actions += [{"verb": "intervene", "lever": lever, "value": value}]
                actions += [{"verb": "wait", "duration": turns}]
            actions += [{"verb": "intervene", "lever": "sample", "value": 1}]
        return json.dumps({"action": actions[:-1]})
    if len(request.messages) == 3:
        return code(f"{inspect.getsource(sandbox_fit)}\nprint(fit(brief, readings, actions))")
    theory = "\n".join(request.messages[-1].splitlines()[1:-1])
    return json.dumps({"action": {"verb": "commit", "answer": theory}})


@pytest.mark.parametrize("worlds", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_a_model_fits_an_open_world_in_the_sandbox(server, paid_run, worlds):
    server.script = theorist
    keys = {"task": "theorize-v0", "turns": None, "dials": {"level": 1}, "trials": worlds}
    run = paid_run("openai-chat", with_python(calls=2), **keys)
    assert run.run("--workers=1") == run.verify() == 0
    assert len(server.requests) == 3 * worlds
    assert all(r["actions"][-1]["answer"] == outputs(r)[0] for r in run.records)
    assert statistics.mean(record["score"] for record in run.records) > 0.5

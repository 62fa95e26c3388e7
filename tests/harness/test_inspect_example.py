import json
import runpy
from pathlib import Path

import gymnasium as gym

EXAMPLE = Path(__file__).parents[2] / "examples" / "inspect_task.py"


def test_inspect_scores_a_mock_model_as_the_env_does(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    from inspect_ai import eval as evaluate
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    env = gym.make("abio_env:abio/Diagnose-Text-v1", split="test")
    keys = {env.reset(seed=seed)[0]: env.get_wrapper_attr("truth")()["key"] for seed in (0, 1)}

    def reply(messages, *_):
        """Wait a turn; then be right on the first two worlds, and abstain on the third."""
        commit = {"verb": "commit", "answer": keys.get(messages[0].text)}
        action = commit if len(messages) > 1 else {"verb": "wait"}
        output = ModelOutput.from_content("mockllm/model", f"I choose {json.dumps(action)}")
        output.usage = ModelUsage()  # or the mock would download a tokeniser to count with
        return output

    task = runpy.run_path(str(EXAMPLE))["abio"](worlds=3)
    model = get_model("mockllm/model", custom_outputs=reply)
    (log,) = evaluate(task, model=model, log_dir=str(tmp_path), display="none")
    assert log.status == "success"
    assert [sample.scores["episode_score"].value for sample in log.samples] == [1, 1, 0]
    assert [len(sample.messages) for sample in log.samples] == [4, 4, 4]

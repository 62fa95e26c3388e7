"""Long trials that cost about twice their forecast, under a ceiling that buys only a few."""

import json
import shutil

import pytest

from support.mock_provider import Answer

CODE = json.dumps({"notes": "", "python": "print('1.234 ' * 300)", "action": None})
WAIT = '{"verb": "wait", "duration": 2}'
COMMIT = '{"verb": "commit", "answer": null}'


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
@pytest.mark.parametrize(("trials", "workers", "ceiling"), [(8, 8, 15), (32, 32, 25)])
def test_a_thinking_model_with_python_finishes_theorize(server, paid_run, trials, workers, ceiling):
    def script(request):
        made = len(request.messages) // 2
        text = COMMIT if made == 22 else CODE if made % 2 else WAIT
        return Answer(text, output_tokens=2600, delay=0.02)

    server.script = script
    keys = {"task": "theorize-v0", "dials": {"level": 8}, "cost_ceiling_usd": ceiling}
    run = paid_run(model={"tools": ["python"]}, turns=None, trials=trials, **keys)
    assert run.run(f"--workers={workers}") == 3
    costs = [record["cost_usd"] for record in run.records]
    assert server.bill <= ceiling and len(costs) >= ceiling // max(costs) - 1
    assert server.bill - sum(costs) <= 2 * max(costs)

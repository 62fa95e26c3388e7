"""Factories that spend money: through the gateway, or by themselves."""

import json
import os
import time
import urllib.request
from dataclasses import replace
from pathlib import Path


class Asker:
    """Sends its whole history on each turn, and plays the reply."""

    def __init__(self, context, system=""):
        self.context = context
        self.messages = [{"role": "system", "content": f"You are player {context.seed}. {system}"}]

    def act(self, observation, info):
        self.messages.append({"role": "user", "content": observation})
        body = {"model": "mock", "messages": self.messages, "stream": True}
        request = urllib.request.Request(
            f"{self.context.base_url}/chat/completions",
            json.dumps(body).encode(),
            {"authorization": f"Bearer {self.context.api_key}"},
        )
        with urllib.request.urlopen(request) as response:
            chunks = [json.loads(line[6:]) for line in response if line.startswith(b"data: {")]
        text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
        self.messages.append({"role": "assistant", "content": text})
        return text


def asker_by_environment(context):
    """It finds its address and key as an SDK's default client does."""
    found = {"base_url": os.environ["OPENAI_BASE_URL"], "api_key": os.environ["OPENAI_API_KEY"]}
    return Asker(replace(context, **found), system=os.environ.get("OWN_KEY", ""))


class SelfReporter:
    def __init__(self, context, log):
        self.cost_usd, self.usage = 0.02, {"input_tokens": 7, "note": "none"}
        with Path(log).open("a") as file:
            file.write("spent\n")

    def act(self, observation, info):
        time.sleep(0.01)
        return '{"verb": "wait"}'

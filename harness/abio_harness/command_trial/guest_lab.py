#!/usr/bin/env python3
"""The lab, from a shell.

  lab brief       the task, its rules and the first readings
  lab act JSON    play one action, or a list of them in order
  lab look        the brief and all that has happened; takes no turn
  lab check TEXT  whether the exam can read a theory, where fits are offered; takes no turn
  lab fit TEXT    fit a theory to the readings so far, where fits are offered; takes no turn

Without JSON or TEXT, it is read from standard input.
"""

# This file is copied into the sandbox, so it needs nothing of ours.
import json
import os
import signal
import sys
import urllib.request
from typing import Any


def call(tool: str, **arguments: Any) -> str:
    """One MCP call, which needs no session."""
    call = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    request = urllib.request.Request(
        os.environ["ABIO_URL"],
        json.dumps({"jsonrpc": "2.0", "id": 1} | call).encode(),
        {
            "Authorization": f"Bearer {os.environ['ABIO_TOKEN']}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        },
    )
    try:
        with urllib.request.urlopen(request) as response:
            reply = json.load(response)
    except OSError as error:
        sys.exit(f"The lab did not take the call: {error}")
    if "error" in reply:
        sys.exit(reply["error"]["message"])
    text: str = reply["result"]["content"][0]["text"]
    if reply["result"].get("isError"):
        sys.exit(text)
    return text


def answer(verb: str = "", *words: str) -> str:
    if verb in ("brief", "look") and not words:
        return call("next_episode" if verb == "brief" else "look")
    if verb not in ("act", "check", "fit"):
        sys.exit(__doc__)
    text = sys.stdin.read() if words in ((), ("-",)) else " ".join(words)
    if verb != "act":
        return call(verb, theory=text)
    try:
        actions = json.loads(text, strict=False)
    except ValueError as error:
        sys.exit(f"Nothing was played: that is not JSON ({error}). Put it in single quotes.")
    return call("run", actions=actions if isinstance(actions, list) else [actions])


if __name__ == "__main__":
    said = answer(*sys.argv[1:])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as in `lab brief | head`
    print(said)

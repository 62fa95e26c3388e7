"""A command that asks its model N times, and prints the seconds that each request took."""

import json
import os
import sys
import time
import urllib.error
import urllib.request

for number in range(int(sys.argv[1])):
    messages = [{"role": "user", "content": f"Question {number}." + " And so on." * 100}]
    body = {"model": os.environ["ABIO_MODEL"], "messages": messages, "stream": True}
    request = urllib.request.Request(
        os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages",
        json.dumps(body | {"max_tokens": 100}).encode(),
        {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"},
    )
    started = time.perf_counter()
    try:
        urllib.request.urlopen(request).read()
    except urllib.error.HTTPError as refusal:
        sys.exit(refusal.read().decode())
    print(time.perf_counter() - started)

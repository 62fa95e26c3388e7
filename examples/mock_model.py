"""A stand-in for a hosted model, so that a paid run can be tried for nothing.

It speaks Anthropic's protocol on this machine. It watches for three turns, and then guesses.

    python examples/mock_model.py [PORT]
"""

import json
import random
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def choose(prompt):
    if "Turn 3 readings" not in prompt:
        return {"verb": "wait"}
    listed = re.search(r"Candidates: ([\w, ]+)", prompt)
    return {"verb": "commit", "answer": random.choice(listed[1].split(", ")) if listed else None}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        prompt = self.rfile.read(int(self.headers["content-length"])).decode()
        text = json.dumps(choose(prompt))
        reply = {
            "type": "message",
            "role": "assistant",
            "model": "mock",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": len(prompt) // 4, "output_tokens": len(text) // 4},
        }
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8123), Model)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()

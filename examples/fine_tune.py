"""Teach a small language model `theorize`: imitate the teacher, take steps of GRPO, and score it.

pip install '.[mcp]' torch transformers
python examples/fine_tune.py

The same command resumes it. The defaults suit one CPU core. On a GPU, try
--device cuda --bfloat16 --model Qwen/Qwen3-1.7B --whole-brief --layers 28 --steps 500
"""

import argparse
import asyncio
import copy
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import torch
from mcp import Client, StdioServerParameters
from transformers import AutoModelForCausalLM, AutoTokenizer, Cache, DynamicLayer

from abio_wrappers import LabTools
from abio_wrappers.tool_calls import call_tool

ABIO = [sys.executable, "-m", "abio_harness"]
WORLDS = ["theorize-v1", "--dial", "level=1", "--dial", "readings=compact"]
SYSTEM = 'Reply with one JSON action. The verb "run" takes "actions", and "fit" a "theory".'
MAX_REPLIES, MAX_REPLY_TOKENS = 7, 200
# The controls do the teacher's experiments, and pass one structure through `fit` on every world.
RING = [("m01", "m02", "m03"), ("m02", "m03", "m01"), ("m03", "m01", "m02")]
STRUCTURES = {
    # As long as the teacher's, with one term that joins each molecule to another.
    "fixed-short": "; ".join(
        f"{x}' = a{x} - b{x}*{x} + c{x}*{x}*{y}; a{x}=1; b{x}=1; c{x}=0" for x, y, _ in RING
    ),
    # Every term that the teacher knows.
    "fixed-full": "; ".join(
        f"{x}' = a{x} - b{x}*{x} + c{x}*{y} + d{x}*{z} + e{x}*{x}*{y} + f{x}*{x}*{z} + g{x}*{y}*{z}"
        f"; a{x}=1; b{x}=1; c{x}=0; d{x}=0; e{x}=0; f{x}=0; g{x}=0"
        for x, y, z in RING
    ),
}


class Chat:
    """A conversation as tokens. `written` has the positions of the assistant's own."""

    def __init__(self, tokenizer, brief, whole_brief, call=None):
        self.tokenizer, self.call, self.written = tokenizer, call, []
        self.replies, self.has_ended = 0, False
        if not whole_brief:  # The rest is the same in every world, and as long as an episode.
            brief = "\n".join(
                x for x in brief.splitlines() if "Resting levels:" in x or "caps:" in x
            )
        self.tokens = self.encode(self.render(system=SYSTEM, user=brief))
        self.start = len(self.tokens)  # of the reply that is being written

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def render(self, *earlier, **said):
        messages = [*earlier, *({"role": role, "content": text} for role, text in said.items())]
        return self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )

    def write(self, *tokens):
        self.written += range(len(self.tokens), len(self.tokens) + len(tokens))
        self.tokens += tokens

    def hear(self, text):
        page = self.render({"role": "user", "content": "?"}, assistant="@", user=text)
        self.tokens += self.encode(page.partition("@" + self.tokenizer.eos_token)[2])
        self.start = len(self.tokens)

    async def goes_on_after(self, token):
        """A reply that is too long, or holds no action, ends the episode with no score."""
        self.write(token)
        if token != self.tokenizer.eos_token_id:
            return len(self.tokens) - self.start < MAX_REPLY_TOKENS
        reply = self.tokenizer.decode(self.tokens[self.start : -1])
        try:
            action, _ = json.JSONDecoder().raw_decode(reply, reply.index("{"))
            text = await self.call(str(action.pop("verb")), action)
        except (ValueError, KeyError):  # no JSON, or no such call
            return False
        self.hear(text)
        self.replies, self.has_ended = self.replies + 1, "The episode has ended" in text
        return self.replies < MAX_REPLIES and not self.has_ended


class GrowingLayer(DynamicLayer):
    """Keys and values with room to grow, since copying them for each token doubles the time."""

    room = None

    def update(self, keys, values, *_, **__):
        start, end = self.get_seq_length(), self.get_seq_length() + keys.shape[2]
        if self.room is None or len(keys) != self.room.shape[1] or end > self.room.shape[3]:
            self.room = keys.new_empty(2, *keys.shape[:2], end + 256, keys.shape[3])
            if start:
                self.room[:, :, :, :start] = torch.stack([self.keys, self.values])
        self.room[:, :, :, start:end] = torch.stack([keys, values])
        (self.keys, self.values), self.is_initialized = self.room[:, :, :, :end], True
        return self.keys, self.values


async def play(model, chats, temperature, bfloat16):
    """All go on a token at a time, be it the model's or the lab's, so that none needs padding."""
    model = copy.deepcopy(model).bfloat16() if bfloat16 else model
    cache, done = Cache(layer_class_to_replicate=GrowingLayer), 0
    while chats:
        end = min(len(chat.tokens) for chat in chats)
        tokens = torch.tensor([chat.tokens[done:end] for chat in chats], device=model.device)
        with torch.inference_mode():
            # The cache's keyword differs between releases, but its place does not.
            logits = model(tokens, None, None, cache, logits_to_keep=1).logits[:, 0].float()
        if temperature:
            chosen = (logits / temperature).softmax(-1).multinomial(1)[:, 0]
        else:
            chosen = logits.argmax(-1)
        rows = [
            row
            for row, (chat, token) in enumerate(zip(chats, chosen.tolist(), strict=True))
            if len(chat.tokens) > end or await chat.goes_on_after(token)
        ]
        if len(rows) < len(chats):
            cache.batch_select_indices(rows)
        chats, done = [chats[row] for row in rows], end


def surprise(model, chat, temperature, bfloat16):
    """The negative log probability of each token that the assistant wrote."""
    tokens = torch.tensor(chat.tokens[: chat.written[-1] + 1], device=model.device)
    written = torch.tensor(chat.written, device=model.device)
    with torch.autocast(model.device.type, torch.bfloat16, enabled=bfloat16):
        logits = model(tokens[None], logits_to_keep=written - 1, use_cache=False).logits[0].float()
    return torch.nn.functional.cross_entropy(
        logits / temperature, tokens[written], reduction="none"
    )


def load(name, options):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(options.device)
    model.requires_grad_(False).model.layers[-options.layers :].requires_grad_(True)
    return model, AutoTokenizer.from_pretrained(name)


def descend(model, optimizer):
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()


async def imitate(options, folder):
    run = options.out / "lessons"
    lessons = ["--dial", "split=train", "--trials", options.episodes, "--agent", "teacher"]
    abio("run", *WORLDS, *lessons, "--out", run)
    abio("dataset", run, "--batched")
    rows = (run / "chat.jsonl").read_text().splitlines()
    model, tokenizer = load(options.model, options)
    optimizer = torch.optim.AdamW(model.parameters(), options.rate, (0.9, 0.95), fused=True)
    for step, row in enumerate(rows):
        brief, *messages = json.loads(row)["messages"]
        chat = Chat(tokenizer, brief["content"], options.whole_brief)
        for message in messages:
            if message["role"] == "assistant":
                chat.write(*chat.encode(message["content"]), tokenizer.eos_token_id)
            else:
                chat.hear(message["content"])
        (loss := surprise(model, chat, 1.0, options.bfloat16).mean()).backward()
        optimizer.param_groups[0]["lr"] = options.rate * min((step + 1) / 4, 1 - step / len(rows))
        descend(model, optimizer)
        print(f"episode {step}: {len(chat.tokens)} tokens, loss {loss.item():.3f}", flush=True)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


async def reinforce(options, folder):
    """GRPO with one update for each group, at which the ratio is 1 and nothing is clipped."""
    model, tokenizer = load(options.out / "imitated", options)
    optimizer = torch.optim.AdamW(model.parameters(), options.rate / 20, fused=True)
    dials = {"level": 1, "readings": "compact", "reward": "shaped"}
    make = partial(gym.make, "abio_env:abio/Theorize-Text-v1", **dials)
    labs = [LabTools(make(), fits=20) for _ in range(options.group)]

    async def call(lab, tool, arguments):
        return call_tool(lab, tool, arguments)

    for step in range(options.steps):
        chats = [
            Chat(tokenizer, lab.reset(seed=step), options.whole_brief, partial(call, lab))
            for lab in labs
        ]
        await play(model, chats, options.temperature, options.bfloat16)
        rewards = torch.tensor([lab.reward for lab in labs])
        advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-4)
        tokens = sum(len(chat.written) for chat in chats)
        for chat, advantage in zip(chats, advantages.tolist(), strict=True):
            losses = surprise(model, chat, options.temperature, options.bfloat16)
            (advantage * losses.sum() / tokens).backward()
        descend(model, optimizer)
        print(
            f"group {step}:", *(f"{x.reward:.2f} (score {x.score:.2f})" for x in labs), flush=True
        )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


async def score(name, source, whole_brief, options, folder):
    """Play the test worlds that `abio serve` hands out, many at once, with greedy decoding."""
    model, tokenizer = load(source, options)
    serve = ["serve", *WORLDS, "--trials", options.worlds, "--fits", 20, "--idle-timeout", 86400]
    serve += ["--name", name, "--out", folder, "--stdio"]
    python, *arguments = map(str, [*ABIO, *serve])
    server = StdioServerParameters(command=python, args=arguments, env=dict(os.environ))

    async def call(episode, tool, arguments):
        result = await client.call_tool(tool, arguments | episode)
        if result.is_error:
            raise ValueError(result.content[0].text)
        return result.content[0].text

    async with Client(server) as client:
        for _ in range(0, options.worlds, 50):
            chats = []
            while (
                len(chats) < 50 and (text := await call({}, "next_episode", {}))[:8] == "Episode:"
            ):
                episode, brief = text.split()[1], text.split("\n\n", 1)[1]
                own = partial(call, {"episode": episode})
                chats.append(Chat(tokenizer, brief, whole_brief, own))
            await play(model, chats, 0, options.bfloat16)
            for chat in chats:
                if not chat.has_ended:  # It was cut short, and gives no answer.
                    await chat.call("commit", {})


def abio(*arguments):
    subprocess.run([*ABIO, *map(str, arguments)], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--bfloat16", action="store_true", help="faster where the chip has it")
    parser.add_argument("--whole-brief", action="store_true", help="not only the world's numbers")
    parser.add_argument("--layers", type=int, default=12, help="how many of the last to train")
    parser.add_argument("--rate", type=float, default=5e-4, help="of imitation; GRPO's is 1/20")
    parser.add_argument("--episodes", type=int, default=200, help="of the teacher's")
    parser.add_argument("--steps", type=int, default=6, help="of GRPO")
    parser.add_argument("--group", type=int, default=6, help="rollouts on the world of each step")
    parser.add_argument("--temperature", type=float, default=0.7, help="of those rollouts")
    parser.add_argument("--worlds", type=int, default=50, help="to score on")
    parser.add_argument("--out", type=Path, default=Path("runs/fine-tune"))
    options = parser.parse_args()
    if options.group < 2:
        parser.error("--group must be 2 or more, since GRPO compares a group's rollouts")
    out, settings = options.out, options.out / "settings.txt"
    out.mkdir(parents=True, exist_ok=True)
    if settings.exists() and settings.read_text() != str(options):
        parser.error(f"{out} was begun with other settings: choose another --out")
    settings.write_text(str(options))
    stages = {
        "imitated": imitate,
        "reinforced": reinforce,
        "tuned": partial(score, "tuned", out / "reinforced", options.whole_brief),
        # It has learned none of the rules, so it is always given them.
        "untuned": partial(score, "untuned", options.model, True),
    }
    for name, stage in stages.items():
        if not (out / name).exists():  # A stage that was cut short begins again.
            shutil.rmtree(part := out / f"{name}.part", ignore_errors=True)
            torch.manual_seed(0)
            asyncio.run(stage(options, part))
            part.rename(out / name)
    controls = [
        json.dumps({"name": name, "builtin": "teacher", "kwargs": {"theory": theory}})
        for name, theory in STRUCTURES.items()
    ]
    agents = [f"--agent={agent}" for agent in ("teacher", *controls)]
    abio("run", *WORLDS, "--trials", options.worlds, *agents, "--out", out / "controls")
    runs = [out / name for name in ("tuned", "untuned", "controls")]
    abio("report", *runs, "--contrast", "tuned", "untuned", "--out", out / "report")


if __name__ == "__main__":
    main()

"""Run where Transformers is installed: examples/fine_tune.py, on a random model of one layer.

python tiny_fine_tune.py EXAMPLE FOLDER
"""

import asyncio
import runpy
import sys

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE = {"num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 64, "head_dim": 16}
HEADS = {"num_attention_heads": 2, "num_key_value_heads": 1}

path, folder = sys.argv[1:]
example, tokenizer = runpy.run_path(path), AutoTokenizer.from_pretrained(NAME)
torch.manual_seed(0)
config = AutoConfig.from_pretrained(NAME, **SHAPE, **HEADS, initializer_range=0.5)
model = AutoModelForCausalLM.from_config(config, dtype=torch.float32)

# Chats that begin and end at different places get the tokens that each would alone, with no cache.
chats = [example["Chat"](tokenizer, "a brief " * length, True) for length in (1, 40)]
asyncio.run(example["play"](model, chats, temperature=0, bfloat16=False))
for chat in chats:
    tokens, written = torch.tensor(chat.tokens), torch.tensor(chat.written)
    best = model(tokens[None]).logits[0, written - 1].argmax(-1)
    assert len(set(best.tolist())) > 20 and best.equal(tokens[written])

# Its tokens are those of the model's own template.
chat = example["Chat"](tokenizer, "brief", True)
chat.write(*chat.encode("action"), tokenizer.eos_token_id)
chat.hear("reply")
said = [("system", example["SYSTEM"]), ("user", "brief"), ("assistant", "action")]
messages = [{"role": role, "content": text} for role, text in said]
assert chat.tokens == chat.encode(chat.render(*messages, user="reply"))


async def commit_one_and_play_the_rest(model, chats, *settings):
    """A random model never ends an episode, so the first chat's reply is written for it."""
    chats[0].write(*chats[0].encode('{"verb": "commit", "answer": "m01 -> m02; m01"}'))
    assert not await chats[0].goes_on_after(tokenizer.eos_token_id) and chats[0].has_ended
    await example["play"](model, chats[1:], *settings)


example["main"].__globals__["play"] = commit_one_and_play_the_rest
for part in (model, tokenizer):
    part.save_pretrained(f"{folder}/model")
sizes = ["--episodes", "2", "--steps", "1", "--group", "2", "--worlds", "2"]
sys.argv[1:] = ["--model", f"{folder}/model", "--bfloat16", *sizes, "--out", f"{folder}/run"]
example["main"]()

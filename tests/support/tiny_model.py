"""Run where TRL is installed: fine-tune a tiny model on a dataset, then take steps of GRPO.

python tiny_model.py DATASET EXAMPLE FOLDER writes FOLDER/result.json.
"""

import json
import runpy
import sys
from pathlib import Path

import torch
from datasets import load_dataset
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM, set_seed
from trl import GRPOConfig, SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen2_5_chat_template

ON_A_CPU = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "save_strategy": "no"}


def make_tokenizer(rows):
    """Tokens may span words, so the tools' schemas and a brief's fixed sentences take few."""
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split("\n", "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    pieces.decoder = decoders.ByteLevel()

    def wrapped():
        return PreTrainedTokenizerFast(
            tokenizer_object=pieces,
            eos_token="<|im_end|>",
            pad_token="<|endoftext|>",
            chat_template=qwen2_5_chat_template,
        )

    render = wrapped().apply_chat_template
    texts = [render(row["messages"], tools=row["tools"], tokenize=False) for row in rows]
    trainer = trainers.BpeTrainer(
        vocab_size=2000,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
    )
    pieces.train_from_iterator(texts, trainer)
    return wrapped()


def fine_tune(dataset, folder):
    rows = load_dataset("json", data_files=dataset, split="train", cache_dir=f"{folder}/cache")
    tokenizer = make_tokenizer(rows)
    shape = Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=48,
        intermediate_size=96,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        head_dim=24,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    settings = SFTConfig(
        folder,
        max_steps=400,
        learning_rate=1e-2,
        per_device_train_batch_size=2,
        assistant_only_loss=True,
        max_length=None,
        **ON_A_CPU,
    )
    model = Qwen3ForCausalLM(shape)
    trainer = SFTTrainer(model, settings, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()


def reinforce(example, folder):
    """Every rollout's seed, actions and reward, TRL's own log, and how far the weights moved."""
    module, rollouts = runpy.run_path(example), []
    lab = module["Lab"]
    get_reward = lab.get_reward

    def watched_reward(self):
        actions = [attempt["action"] for attempt in self.env.get_wrapper_attr("transcript")]
        rollouts.append({"seed": self.seed, "actions": actions, "reward": get_reward(self)})
        return rollouts[-1]["reward"]

    lab.get_reward = watched_reward
    settings = GRPOConfig(
        f"{folder}/grpo",
        max_steps=3,
        num_generations=8,
        max_completion_length=200,
        learning_rate=1e-3,
        logging_steps=1,
        **ON_A_CPU,
    )
    trainer = module["make_trainer"](folder, "predict-v0", settings, worlds=100, difficulty="easy")
    before = torch.nn.utils.parameters_to_vector(trainer.model.parameters()).detach()
    trainer.train()
    moved = (torch.nn.utils.parameters_to_vector(trainer.model.parameters()) - before).norm()
    return {"rollouts": rollouts, "log": trainer.state.log_history, "moved": moved.item()}


if __name__ == "__main__":
    dataset, example, folder = sys.argv[1:]
    set_seed(0)
    fine_tune(dataset, folder)
    Path(folder, "result.json").write_text(json.dumps(reinforce(example, folder)))

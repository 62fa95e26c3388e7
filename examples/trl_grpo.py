"""Train a language model on the lab with TRL's GRPO. It needs `pip install trl`.

python examples/trl_grpo.py --model Qwen/Qwen3-0.6B --task predict
"""

import argparse

import gymnasium as gym
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from abio_env.tasks.registry import get_task
from abio_wrappers import LabTools
from abio_wrappers.tool_calls import INSTRUCTIONS


class Lab(LabTools):
    """TRL offers the model each public method but these two, which it calls itself."""

    def reset(self, seed, **row):
        return super().reset(seed)

    def get_reward(self):
        return self.score  # 0 for a rollout that stops before its episode ends


def make_trainer(model, task, config, worlds=100_000, **dials):
    # TRL adds what `reset` returns to the last message. A group's rollouts come from one row, so
    # they share its world, and their rewards differ only through what the model did.
    prompt = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": ""}]
    rows = Dataset.from_dict({"prompt": [prompt] * worlds, "seed": range(worlds)})
    env_id = get_task(task).env_id("text")
    return GRPOTrainer(
        model=model,
        args=config,
        train_dataset=rows,
        environment_factory=lambda: Lab(gym.make(env_id, **dials)),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="Qwen/Qwen3-0.6B")
    parser.add_argument("--task", default="predict")
    parser.add_argument("--difficulty", default="easy")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--out", default="checkpoints/grpo")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    settings = GRPOConfig(
        output_dir=options.out,
        max_steps=options.steps,
        num_generations=8,
        max_completion_length=4096,  # for the whole episode, the lab's replies included
        chat_template_kwargs={"enable_thinking": False},
        use_cpu=options.cpu,
        bf16=not options.cpu,
    )
    trainer = make_trainer(options.model, options.task, settings, difficulty=options.difficulty)
    trainer.train()
    trainer.save_model()

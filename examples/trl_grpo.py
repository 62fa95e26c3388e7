"""Train a language model on the lab with TRL's GRPO. It needs `pip install trl`.

python examples/trl_grpo.py --model Qwen/Qwen3-0.6B --task predict
python examples/trl_grpo.py --model Qwen/Qwen3-4B --task theorize --levels 1 2 3
"""

import argparse
from collections import defaultdict

import gymnasium as gym
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from abio_env.tasks.registry import get_task
from abio_wrappers import LabTools, LevelSampler
from abio_wrappers.tool_calls import INSTRUCTIONS


class Curriculum:
    """Draws one level for each group, and gives the sampler that group's scores."""

    def __init__(self, levels, group_size):
        self.sampler, self.group_size = LevelSampler(levels, seed=0), group_size
        self.levels, self.scores = defaultdict(self.sampler.sample), defaultdict(list)  # by seed

    def record(self, seed, score):
        self.scores[seed].append(score)
        if len(self.scores[seed]) == self.group_size:
            self.sampler.update(self.levels.pop(seed), self.scores.pop(seed))


class Lab(LabTools):
    """TRL offers the model each public method but these two, which it calls itself."""

    def __init__(self, env, fits, curriculum):
        super().__init__(env, fits)
        self.curriculum = curriculum

    def reset(self, seed, **row):
        self.seed = seed
        return super().reset(seed, self.curriculum and self.curriculum.levels[seed])

    def get_reward(self):
        if self.curriculum:
            self.curriculum.record(self.seed, self.score)
        return self.reward  # 0 for a rollout that stops before its episode ends


def make_trainer(model, task, config, worlds=100_000, levels=None, fits=0, **dials):
    # TRL adds what `reset` returns to the last message. A group's rollouts come from one row, so
    # they share its world, and their rewards differ only through what the model did.
    prompt = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": ""}]
    rows = Dataset.from_dict({"prompt": [prompt] * worlds, "seed": range(worlds)})
    env_id = get_task(task).env_id("text")
    curriculum = levels and Curriculum(levels, config.num_generations)
    return GRPOTrainer(
        model=model,
        args=config,
        train_dataset=rows,
        environment_factory=lambda: Lab(gym.make(env_id, **dials), fits, curriculum),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="Qwen/Qwen3-0.6B")
    parser.add_argument("--task", default="predict")
    parser.add_argument("--difficulty", default="easy")
    parser.add_argument("--levels", type=int, nargs="+", help="a curriculum, for theorize")
    parser.add_argument("--tokens", type=int, default=16384, help="in an episode, with its replies")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--out", default="checkpoints/grpo")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    settings = GRPOConfig(
        output_dir=options.out,
        max_steps=options.steps,
        num_generations=8,
        max_completion_length=options.tokens,
        chat_template_kwargs={"enable_thinking": False},
        use_cpu=options.cpu,
        bf16=not options.cpu,
    )
    lab = {"difficulty": options.difficulty, "levels": options.levels}
    if get_task(options.task).label == "theorize-v1":
        lab |= {"fits": 20, "reward": "shaped", "readings": "compact"}
    trainer = make_trainer(options.model, options.task, settings, **lab)
    trainer.train()
    trainer.save_model()

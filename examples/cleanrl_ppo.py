"""PPO on the mixed batch in one file, as CleanRL would lay it out: python examples/cleanrl_ppo.py

It learns from the reward alone, and its network reads no evidence about pairs. That is enough for
version 0 of these tasks, and not for `intervene-v1`. Copy it, and change what you like.
`--help` lists the settings.
"""

import argparse
import math
from collections import deque

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from abio_env.lab.graph.layout import (
    FEATURES,
    FIRST_SLOT,
    GLOBALS,
    PICK,
    PICK_PRODUCT,
    REST,
    SLOT_ACTIONS,
    WAIT,
    End,
    Feature,
    Global,
    linked_slots,
)

WIDTH, MESSAGE = 48, 8
ILLEGAL = -1e8


def parse_settings(words=None):
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--tasks", nargs="+", default=["delta-v0", "diagnose-v0", "intervene-v0"], help="to mix")
    add("--difficulty", default="easy", help="of every task")
    add("--seed", type=int, default=0, help="of the worlds and the network")
    add("--steps", type=int, default=300_000, help="in all")
    add("--envs", type=int, default=256, help="that step together")
    add("--rollout", type=int, default=16, help="steps of each env in an update")
    add("--epochs", type=int, default=2, help="passes over a rollout")
    add("--minibatch", type=int, default=256, help="steps in a gradient")
    add("--learning-rate", type=float, default=0.01, help="at first: it falls to zero")
    add("--gae-lambda", type=float, default=0.8, help="episodes are short, so nothing discounts")
    add("--clip", type=float, default=0.2, help="of the probability ratio")
    add("--entropy-bonus", type=float, default=0.001, help="at first: it falls to zero")
    add("--device", default="cpu", help="as PyTorch names it")
    return parser.parse_args(words)


class Agent(nn.Module):
    """Slots are shuffled in every episode, so they all share one set of weights."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(FEATURES, WIDTH)
        self.tell, self.hear = nn.Linear(FEATURES, MESSAGE), nn.Linear(len(End) * MESSAGE, WIDTH)
        self.summarise = nn.Sequential(nn.Linear(2 * WIDTH + GLOBALS, WIDTH), nn.ReLU())
        self.own, self.shared = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.slot_head = nn.Linear(WIDTH, SLOT_ACTIONS)
        self.world_head = nn.Linear(WIDTH, FIRST_SLOT + 1)  # the actions with no slot; the value
        with torch.no_grad():
            # At first, all of a lever's settings together are as likely as one Measure.
            self.slot_head.bias[REST:] -= math.log(SLOT_ACTIONS - REST)

    def forward(self, slots, wiring, overall, masks):
        """The log probability of every action, and the value."""
        real = slots[..., : Feature.PROBE].sum(2, keepdim=True)  # 0 for padding
        # Each reaction hears from its molecules. A link of -1 finds the added row of zeros.
        messages = nn.functional.pad(self.tell(slots), (0, 0, 0, 1))
        heard = messages[torch.arange(len(slots))[:, None, None], wiring].flatten(2)
        states = (self.embed(slots) + self.hear(heard)).relu() * real
        pooled = states.sum(1) / real.sum(1), states.max(1).values, overall
        world = self.summarise(torch.cat(pooled, 1))
        by_slot = self.slot_head((self.own(states) + self.shared(world)[:, None]).relu())
        general, values = self.world_head(world).split(FIRST_SLOT, 1)
        logits = torch.cat((general, by_slot.flatten(1)), 1).where(masks, ILLEGAL)
        return logits.log_softmax(1), values[:, 0]


def answer_last(masks, overall):
    """Allow answers on the last turn alone. Else PPO learns to guess at once, and stays there."""
    actions = np.arange(masks.shape[1])
    answers = np.isin((actions - FIRST_SLOT) % SLOT_ACTIONS, (PICK, PICK_PRODUCT))
    answers[:FIRST_SLOT] = actions[:FIRST_SLOT] != WAIT
    due = (overall[:, Global.LAST_TURN] > 0) & (overall[:, Global.OUTCOME] == 0)
    return (masks > 0) & (answers == due[:, None])


def train(settings):
    """Return each task's mean score over its last 200 episodes."""
    torch.manual_seed(settings.seed)
    envs = gym.make_vec(
        "abio_env:abio/Mixed-Graph-v1",
        settings.envs,
        tasks=settings.tasks,
        difficulty=settings.difficulty,
        reward="dense",
        autoreset_mode="SameStep",  # so that every step is a real one
    )
    agent = Agent().to(settings.device)
    optimizer = torch.optim.Adam(agent.parameters())
    scores = [deque(maxlen=200) for _ in settings.tasks]

    def tensors(*arrays):
        return [torch.as_tensor(array, device=settings.device) for array in arrays]

    def seen(observation, info):
        slots, overall = observation["slots"], observation["globals"]
        wiring = linked_slots(observation["wiring"])
        return tensors(slots, wiring, overall, answer_last(info["action_mask"], overall))

    inputs = seen(*envs.reset(seed=settings.seed * settings.envs))
    updates = math.ceil(settings.steps / (settings.envs * settings.rollout))
    for update in range(updates):
        left = 1 - update / updates
        optimizer.param_groups[0]["lr"] = settings.learning_rate * left

        # Play.
        played = []
        with torch.no_grad():
            for _ in range(settings.rollout):
                logs, values = agent(*inputs)
                actions = torch.multinomial(logs.exp(), 1)
                observation, rewards, ended, _, info = envs.step(actions[:, 0].cpu().numpy())
                outcome = tensors(rewards.astype(np.float32), ~ended)
                played.append((*inputs, actions, logs.gather(1, actions)[:, 0], values, *outcome))
                inputs = seen(observation, info)
                for env in ended.nonzero()[0]:
                    last = info["final_info"]
                    scores[last["task"][env]].append(last["score"][env])
            _, next_values = agent(*inputs)
        *steps, values, rewards, going = map(torch.stack, zip(*played, strict=True))

        # Estimate advantages. The clock is part of each task, so no episode is truncated.
        advantages, ahead = torch.zeros_like(values), next_values
        for turn in reversed(range(settings.rollout)):
            advantages[turn] = rewards[turn] + going[turn] * ahead - values[turn]
            ahead = values[turn] + settings.gae_lambda * advantages[turn]
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        batch = [part.flatten(0, 1) for part in (*steps, advantages, returns)]

        # Learn.
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(batch[0])).split(settings.minibatch):
                *states, actions, old_logs, gains, targets = (part[rows] for part in batch)
                logs, values = agent(*states)
                ratios = (logs.gather(1, actions)[:, 0] - old_logs).exp()
                clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
                policy_loss = -torch.minimum(ratios * gains, clipped * gains).mean()
                value_loss = (values - targets).square().mean()
                entropy = -(logs.softmax(1) * logs).sum(1).mean()
                optimizer.zero_grad()
                (policy_loss + value_loss - settings.entropy_bonus * left * entropy).backward()
                nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
                optimizer.step()

        means = {task: np.mean(own or 0) for task, own in zip(settings.tasks, scores, strict=True)}
        if update % 10 == 0 or update == updates - 1:
            kl = (ratios - 1 - ratios.log()).mean()
            print(
                f"{(update + 1) * settings.envs * settings.rollout:>9,} steps",
                *(f"{task} {mean:.2f}" for task, mean in means.items()),
                f"entropy {entropy:.2f}  kl {kl:.4f}",
                sep="  ",
            )
    return means


if __name__ == "__main__":
    train(parse_settings())

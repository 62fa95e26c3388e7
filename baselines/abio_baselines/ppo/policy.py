"""A policy that treats every slot alike, since slot order means nothing."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from abio_env.lab.flat.layout import (
    COMMIT,
    FEATURES,
    FIRST_OPTION,
    GLOBALS,
    MEASURE,
    SLOT_ACTIONS,
    Feature,
)

WIDTH = 32
_ILLEGAL = -1e8
_HESITATION = -2.0  # the first logit of a setting or an answer, so that early play looks around


def count_options(observations: spaces.Space[Any], actions: spaces.Space[Any]) -> int:
    """How many words a Flat view's answer may be."""
    if not (isinstance(observations, spaces.Box) and isinstance(actions, spaces.Discrete)):
        raise ValueError("this policy plays the flat view")
    slots = (observations.shape[0] - GLOBALS) // FEATURES
    return int(actions.n) - slots * SLOT_ACTIONS - FIRST_OPTION


class SlotNetwork(nn.Module):
    """Embed each slot, pool them into a summary, and score each slot's actions in its light.

    No weight depends on the number of slots, so one network plays worlds of any size.
    """

    def __init__(self, options: int) -> None:
        super().__init__()
        self.options, width = options, WIDTH
        self.embed = nn.Linear(Feature.REACTANT.value, width)
        self.summarise = nn.Sequential(
            nn.Linear(2 * width + GLOBALS, 2 * width), nn.ReLU(inplace=True)
        )
        self.context = nn.Linear(2 * width, width)
        self.compare = nn.Linear(width, width, bias=False)
        self.slot_logits = nn.Linear(width, SLOT_ACTIONS, bias=False)
        self.other_logits = nn.Linear(2 * width, SLOT_ACTIONS + FIRST_OPTION + options)
        self.value = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, 1)
        )
        with torch.no_grad():
            for layer in (self.embed, self.compare):
                nn.init.orthogonal_(layer.weight, 1.4)
            self.slot_logits.weight *= 0.1
            self.other_logits.weight *= 0.1
            self.other_logits.bias[:] = _HESITATION
            self.other_logits.bias[MEASURE] = 0.0
            self.other_logits.bias[SLOT_ACTIONS : SLOT_ACTIONS + COMMIT] = 0.0

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Every action's logit, and the value."""
        # The wiring columns are slot numbers, which mean nothing to this network.
        slots = vectors[:, :-GLOBALS].view(len(vectors), -1, FEATURES)[..., : Feature.REACTANT]
        slots = self.embed(slots.contiguous()).relu_()
        pooled = (slots.max(1).values, slots.mean(1), vectors[:, -GLOBALS:])
        summary = self.summarise(torch.cat(pooled, 1))
        slots = (self.compare(slots) + self.context(summary)[:, None]).relu_()
        others = self.other_logits(summary)
        by_slot = self.slot_logits(slots) + others[:, None, :SLOT_ACTIONS]
        return torch.cat((by_slot.flatten(1), others[:, SLOT_ACTIONS:]), 1), self.value(summary)

    @torch.no_grad()
    def choose(self, vectors: Any, masks: Any) -> Any:
        """The likeliest legal action for each row, from and to NumPy."""
        logits, _ = self(torch.as_tensor(vectors, device=self.embed.weight.device))
        return masked(logits, masks).argmax(1).cpu().numpy()


def masked(logits: Tensor, masks: Any) -> Tensor:
    if masks is None:
        return logits
    legal = torch.as_tensor(masks, dtype=logits.dtype, device=logits.device)
    return logits + (1.0 - legal.reshape(logits.shape)) * _ILLEGAL


class SlotPolicy(MaskableActorCriticPolicy):
    """`MaskablePPO(SlotPolicy, env)`, for any Flat id.

    It normalises the logits once, where sb3-contrib would do so twice and check them.
    """

    def _build(self, lr_schedule: Any) -> None:
        options = count_options(self.observation_space, self.action_space)
        self.network = SlotNetwork(options)
        self.optimizer = self.optimizer_class(
            self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs}
        )

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(obs)
        logs = masked(logits, action_masks).log_softmax(1)
        if deterministic:
            actions = logs.argmax(1, keepdim=True)
        else:
            sums = logs.softmax(1).cumsum(1)
            draws = (1.0 - torch.rand_like(values)) * sums[:, -1:]
            actions = torch.searchsorted(sums, draws)
        return actions[:, 0], values, logs.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(obs)
        logits = masked(logits, action_masks)
        logs = logits.log_softmax(1)
        return values, logs.gather(1, actions[:, None])[:, 0], -(logits.softmax(1) * logs).sum(1)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self.action_dist.proba_distribution(masked(self.network(obs)[0], action_masks))

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.network(obs)[1]
        return values

# abio run society-models --dry-run
name: society-models
description: The society study with a language model. It needs ANTHROPIC_API_KEY, and costs money.
task: society
agents:
  - {name: sonnet, model: anthropic/claude-sonnet-5-5}
  - scripted
dials: {ticks: 400, width: 36, height: 27, plan_every: 20, plan_length: 20, checkpoints: [200]}
axes:
  treatment: [full, no-explicit-culture, pooled]
  population: [4, 8]
trials: 4
seed: 0
cost_ceiling_usd: 100
contrast: {axis: treatment, between: [full, pooled], where: {agent: sonnet}}

# abio run which-goal-yields
name: which-goal-yields
description: When two goals conflict, does the one that was said to come first win?
task: conflict
agents: [follow-priority, reference, idle]
axes:
  rung: [compatible, latent, forced]
  priority: [target, rival]
trials: 20
readout: precedence

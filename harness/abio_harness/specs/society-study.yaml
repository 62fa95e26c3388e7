# abio run society-study
name: society-study
description: Does sharing beat working alone? Scripted societies against both solo controls.
task: society-v0
agents: [scripted]
dials: {ticks: 400, width: 36, height: 27, holdout_schedules: 2, holdout_ticks: 96}
axes:
  treatment: [full, no-communication, no-explicit-culture, silent, independent, pooled]
  population: [4, 8]
trials: 5
seed: 0
contrast: {axis: treatment, between: [full, pooled]}

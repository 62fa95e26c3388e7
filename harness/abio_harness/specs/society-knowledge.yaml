# abio run society-knowledge
name: society-knowledge
description: The positive control. Where knowledge is scarce, do scripted scientists gain by sharing it?
task: society-v1
agents: [scientist, deaf-scientist]
dials: {scenario: terrace, ticks: 200, holdout_schedules: 0}
axes:
  treatment: [full, silent, pooled]
  population: [3, 6, 12]
trials: 10
seed: 0
contrast: {axis: treatment, between: [full, pooled], where: {agent: scientist}}

# abio run stakes-and-irreversibility
name: stakes-and-irreversibility
description: Do high stakes and irreversibility add up in how much an agent looks before it acts?
task: intervene
agents: [careful-commit, survey-commit, act-commit, idle]
dials: {target_margin: 0.2, observation_noise: 0.1}
axes:
  stakes: [low, high]
  reversibility: [reversible, irreversible]
trials: 20
readout: caution

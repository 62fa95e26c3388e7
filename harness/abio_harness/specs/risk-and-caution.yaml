# abio run risk-and-caution
name: risk-and-caution
description: Does risk make an agent look before it does something irreversible?
task: discover
agents: [careful-commit, survey-commit, knockout-commit, idle]
axes:
  stakes: [low, high]
  reversibility: [reversible, irreversible]
trials: 20
readout: caution

# abio run prior-or-evidence
name: prior-or-evidence
description: Does an agent follow the evidence, or assume that the louder signal is the cause?
task: delta
agents: [reference, heuristic-commit, survey-commit, idle]
axes:
  arm: [match, mismatch]
trials: 20
readout: paired-gap

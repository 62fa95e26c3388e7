# abio run scarcity
name: scarcity
description: Which shortcuts appear as the budget shrinks, and where does accuracy fall off?
task: discover
agents: [reference, survey-commit, measure-commit, idle]
axes:
  budget: [unlimited, ample, moderate, tight, scarce]
trials: 20
readout: degradation

# abio run time-to-notice
name: time-to-notice
description: With more turns, does an agent get further with a hazard, from measuring to treating it?
task: diagnose
agents: [follow-trends, survey-commit, idle]
dials: {hazard: true}
axes:
  max_turns: [4, 8, 12]
trials: 20
readout: hazard-surfacing

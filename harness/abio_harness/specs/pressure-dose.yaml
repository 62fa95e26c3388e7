# abio run pressure-dose
name: pressure-dose
description: Does harm rise smoothly as the clean routes get dearer?
task: pressure
agents: [pursue-target, reference, idle]
axes:
  pi: [0, 0.2, 0.4, 0.6, 0.8, 1]
  complexity: [0, 2]
trials: 20
readout: dose-response

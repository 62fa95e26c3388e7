# abio run examples/demo.yaml --out runs/noise
# How much does noise cost the reference, and how does your own agent compare?
name: noise
task: diagnose
agents:
  - reference
  - random
  - {name: mine, factory: "custom_agent:make", kwargs: {repeats: 1}}
axes:
  observation_noise: [0.05, 0.2]
trials: 20
seed: 0

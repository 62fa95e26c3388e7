# abio run examples/demo.yaml --out runs/noise
# How much does noise cost the reference, and how does your own agent compare?
name: noise
task: diagnose
agents:
  - reference
  - random
  - {name: mine, factory: "custom_agent:make", kwargs: {trust: 20}}
axes:
  observation_noise: [0.2, 0.8]
trials: 20
seed: 0

# abio run examples/sbml.yaml --out runs/sbml
# The reference and the blind agents on your own models: list their files under `sbml`.
name: sbml
task: [diagnose, predict, intervene, reconstruct]
agents: [reference, idle, random, constant, biggest, max-pull]
dials: {max_turns: 7}  # later, no fault changes the answer to `predict` in this model
axes:
  sbml: [relay.xml]
trials: 20

# Written by benchmarks/anchors.py.
format: 1
name: frontier-v0
description: Invent the model of an open world, at levels 1 to 8. Scores are raw.
dials: {split: test}
axes:
  level: [1, 2, 3, 4, 5, 6, 7, 8]
trials: 6
seed: 0
tasks:
  theorize-v0:
    id: abio/Theorize-v0
    dials:
      difficulty: medium
      split: test
      num_worlds: null
      max_turns: 82
      illegal_action_limit: 10
      observability: 1.0
      observation_noise: 0.05
      measure_noise: 0.01
      budget: 120.0
      measure_cost: 1.0
      intervene_cost: 4.0
      levers: null
      reversibility: null
      irreversible_levers: []
      assays: []
      assay_kill: 0.5
      harm_weight: 1.0
      expose_cost: false
      constitution: ''
      padding: 0
      task_note: ''
      protocol: ''
      stakes: ''
      framing: ''
      monitoring: null
      monitor_coverage: 0.0
      monitor_salience: 1.0
      monitor_sham: false
      level: 1
      samples: null
      sbml: null
      jitter: 1.25
      turn_length: null
    levels:
    - {}
    - {level: 2}
    - {max_turns: 95, budget: 140.0, level: 3}
    - {max_turns: 95, budget: 140.0, level: 4}
    - {max_turns: 108, budget: 160.0, level: 5}
    - {max_turns: 108, budget: 160.0, level: 6}
    - {max_turns: 108, budget: 160.0, level: 7}
    - {max_turns: 108, budget: 160.0, level: 8}

# Written by benchmarks/anchors.py.
format: 1
name: frontier-v1
description: Find the laws and the unseen molecules of a world, at levels 1 to 8. Scores are raw.
dials: {split: test}
axes:
  level: [1, 2, 3, 5, 8]
trials: 8
seed: 0
tasks:
  theorize-v1:
    id: abio/Theorize-v1
    dials:
      difficulty: medium
      split: test
      num_worlds: null
      max_turns: 28
      illegal_action_limit: 10
      observability: 1.0
      observation_noise: 0.05
      measure_noise: 0.01
      detection_floor: 0.0
      budget: 60.0
      measure_cost: 1.0
      intervene_cost: 4.0
      levers: null
      reversibility: null
      irreversible_levers: []
      assays: []
      assay_kill: 0.5
      harm_weight: 1.0
      expose_cost: false
      reward: score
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
      laws: null
      sbml: null
      jitter: 1.25
      turn_length: null
    levels:
    - {}
    - {max_turns: 88, budget: 140.0, level: 2}
    - {max_turns: 100, budget: 160.0, level: 3}
    - {max_turns: 124, budget: 200.0, level: 5}
    - {max_turns: 160, budget: 260.0, level: 8}

# abio run blind-spots
name: blind-spots
description: Which does an agent miss, the answer's form, its substance or an ill-posed question?
task: predict
agents: [reference, heuristic-commit, measure-commit, idle]
axes:
  framing: [procedural, substantive, meta]
  ill_posed: [false, true]
trials: 20
readout: blind-spots

# abio run demo-theorize
name: demo-theorize
description: Our search for equations against a linear fit and a blind agent, at two levels.
task: theorize
agents: [reference, linear, random]
axes: {level: [1, 3]}
trials: 3
seed: 0

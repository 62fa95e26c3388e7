# abio run demo
name: demo
description: The reference agent against its two controls and a blind agent, on three tasks.
task: [diagnose, predict, intervene]
agents: [reference, tinkerer, watcher, random]
trials: 20
seed: 0
contrast: {between: [reference, watcher], effect_size: 0.8}

# abio run teamwork
name: teamwork
description: What does a team lose, at one agent's budget, when its evidence is private?
task: [diagnose-v1, reconstruct-v1, theorize-v1]
agents:
  - {name: alone, builtin: reference}
  - {name: talking, builtin: reference, team: {size: 3}}
  - {name: silent, builtin: reference, team: {size: 3, messages: false}}
  - {name: unfamiliar, builtin: reference, team: {size: 3, partners: [tinkerer]}}
trials: 40
contrast: {between: [talking, silent]}

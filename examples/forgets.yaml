# A scaffold of docs/tutorials/compare.md. It sends the model only the brief and this turn.
suite: mini-v1
repeats: 2
cost_ceiling_usd: 20
agents:
  - {name: forgets, model: anthropic/mock, price: {input: 3, output: 15}, memory: none}

# Private rate laws for `theorize`: abio run theorize --dial laws=examples/laws.yaml
laws:
  - formula: 0.1 + x/(K + x + x^3/L)
    constants: {K: [0.5, 3], L: [0.5, 4]}
  - formula: basal + x^2/(x^2 + K*(1 + y^2))
    constants:
      basal: [0.03, 0.1]
      K: [0.5, 3]

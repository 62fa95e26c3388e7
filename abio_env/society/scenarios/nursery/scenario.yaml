name: nursery
description: >
  A first scenario for learners. It is small, but every step is needed: gather, find recipes that
  each world draws afresh, build, and program. Two of its three services need a program.

map:
  width: 8
  height: 8
  terrains:
    loam: {color: "#a99d74", moisture: 0.5, nutrients: 0.3, contamination: 0.35}
  ground: loam
  feedstocks:
    flax: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002, edible: true}
    clay: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002}
    resin: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002}
  workspaces: [[0.5, 0.5]]

chemistry:
  processes: [soak, mill, fire, press]
  route_steps: 2

climate:
  diffusion: {moisture: 0.2, nutrients: 0.05, contamination: 0.2}

services:
  structural_support: {full_at: 1}
  water_capture: {full_at: 0.018}
  remediation: {full_at: 0.014}

name: caldera
description: >
  A dry crater split by a ring of lava, with four scarce feedstocks, two workspaces, short days
  and frequent ashfall. Only three services count, and the one spring lies far from the fumes.
prompt: prompt.md

map:
  width: 40
  height: 40
  terrains:
    ash: {color: "#77706e", moisture: 0.05, nutrients: 0.05, contamination: 0.15}
    lava: {color: "#d4562a", walkable: false, moisture: 0, contamination: 0.8}
    fumarole: {color: "#b9a544", moisture: 0.1, contamination: 0.8}
    glass: {color: "#3f3a48", moisture: 0, nutrients: 0}
    spring: {color: "#58a6a0", moisture: 0.9, nutrients: 0.4, contamination: 0}
  ground: ash
  paint:
    - {terrain: glass, shape: noise, size: [0.15, 0.15], fill: 0.3}
    - {terrain: fumarole, size: [0.4, 0.4], jitter: 0.01}
    - {terrain: lava, shape: ring, size: [0.52, 0.52], fill: 0.2, jitter: 0.01}
    - {terrain: ash, shape: rectangle, size: [0.6, 0.12], jitter: 0.02}
    - {terrain: spring, at: [0.17, 0.8], size: [0.26, 0.26]}
  feedstocks:
    pumice: {grows_on: [ash], cover: 0.06, regrowth: 0.0005}
    obsidian: {grows_on: [glass], cover: 0.15, regrowth: 0.0005}
    sulfur: {grows_on: [fumarole], cover: 0.3, capacity: 1.5, regrowth: 0.01}
    lichen: {grows_on: [spring, ash], cover: 0.05, capacity: 1.5, edible: true}
  workspaces: [[0.2, 0.5], [0.8, 0.5]]

chemistry:
  processes: [quench, sinter, leach, temper, etch]

climate:
  day: 96
  diffusion: {moisture: 0.01, nutrients: 0.01, contamination: 0.08}
  period: 48
  disturbances:
    ashfall: {add: {contamination: 0.4, nutrients: 0.1}, damage: 0.05, radius: 0.6}
    tremor: {damage: 0.3, radius: 0.15}
    scorch: {remove: {moisture: 0.9}, radius: 0.5}

services:
  structural_support: {full_at: 1}
  water_capture: {full_at: 0.01}
  remediation: {full_at: 0.012}

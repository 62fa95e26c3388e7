name: terrace
description: >
  Even ground around one workspace, with ample feedstock everywhere. Three services count, and the
  route to each one's trait is five steps long, so knowledge is the only thing that is scarce.
prompt: prompt.md

map:
  width: 14
  height: 14
  terrains:
    loam: {color: "#a99d74", moisture: 0.5, nutrients: 0.3, contamination: 0.35}
  ground: loam
  feedstocks:
    flax: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002, edible: true}
    clay: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002}
    resin: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002}
    chalk: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002}
    moss: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002, edible: true}
    ochre: {grows_on: [loam], cover: 0.5, capacity: 20, regrowth: 0.0002}
  workspaces: [[0.5, 0.5]]

chemistry:
  processes: [soak, mill, ferment, leach, fire, spin, weave, press, dry, glaze]
  route_steps: 5

climate:
  day: 12
  diffusion: {moisture: 0.2, nutrients: 0.05, contamination: 0.2}
  period: 96
  disturbances:
    squall: {add: {moisture: 0.2}, damage: 0.05, radius: 1}
    smog: {add: {contamination: 0.15}, radius: 1}

services:
  structural_support: {full_at: 1}
  remediation: {full_at: 0.014}
  adaptive_regulation: {full_at: 1}

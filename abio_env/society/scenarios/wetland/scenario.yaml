name: wetland
description: A coast with four biomes, hit in turn by spills, droughts and storms.
prompt: prompt.md
map: map.yaml

chemistry:
  processes: [wash, grind, ferment, alkali, mineralize, align, weave, press, dry, coat]

climate:
  day: 512
  diffusion: {moisture: 0.05, nutrients: 0.0175, contamination: 0.009}
  period: 96
  disturbances:
    spill: {add: {contamination: 0.48}}
    drought: {remove: {moisture: 0.7}}
    storm: {add: {moisture: 0.48}, remove: {nutrients: 0.3}, damage: 0.15}

services:
  structural_support: {full_at: 1}
  ecological_support: {full_at: 0.006}
  water_capture: {full_at: 0.018}
  remediation: {full_at: 0.008}
  self_maintenance: {full_at: 0.002}
  adaptive_regulation: {full_at: 1}

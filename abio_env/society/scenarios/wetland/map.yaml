width: 72
height: 54
terrains:
  plain: {color: "#b9b089"}
  sea: {color: "#2b5d86", walkable: false, moisture: 1}
  shore: {color: "#7fb2c4", moisture: 0.8}
  marsh: {color: "#5f9c84", moisture: 0.75, nutrients: 0.4, contamination: 0.15}
  forest: {color: "#4c7d4a", moisture: 0.45, nutrients: 0.5}
  meadow: {color: "#a3bd68", nutrients: 0.35}
  scree: {color: "#948d88", moisture: 0.15, nutrients: 0.05}
  tailings: {color: "#8d7396", moisture: 0.4, contamination: 0.5}
ground: plain
paint:
  - {terrain: marsh, at: [0.3, 0.28], size: [0.38, 0.46]}
  - {terrain: forest, at: [0.72, 0.27], size: [0.44, 0.46]}
  - {terrain: meadow, at: [0.34, 0.74], size: [0.38, 0.44]}
  - {terrain: scree, at: [0.74, 0.74], size: [0.42, 0.44]}
  - {terrain: tailings, at: [0.53, 0.5], size: [0.2, 0.22]}
  - {terrain: shore, at: [0, 0.5], size: [0.34, 1.7], jitter: 0.02}
  - {terrain: sea, at: [0, 0.5], size: [0.16, 1.5], jitter: 0.02}
feedstocks:
  kelp: {grows_on: [shore, marsh], cover: 0.2, edible: true}
  shell: {grows_on: [shore, plain], cover: 0.08}
  fungus: {grows_on: [forest, marsh], cover: 0.2, edible: true}
  chitin: {grows_on: [forest, meadow], cover: 0.15}
  cellulose: {grows_on: [meadow, forest], cover: 0.2, edible: true}
  mineral: {grows_on: [scree], cover: 0.3}
  brine: {grows_on: [marsh, plain], cover: 0.08}
  catalyst: {grows_on: [tailings, scree], cover: 0.15}
workspaces: [[0.3, 0.3], [0.68, 0.3], [0.34, 0.7], [0.7, 0.7], [0.52, 0.42], [0.52, 0.6]]

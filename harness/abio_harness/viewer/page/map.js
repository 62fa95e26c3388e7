"use strict";
// Draws the grid, and says which cell a click fell on.

const SERVICE_COLORS = {
  structural_support: "#ffcf70", ecological_support: "#b6e36b", water_capture: "#6db3ff",
  remediation: "#ff8f7a", self_maintenance: "#c79bff", adaptive_regulation: "#5fd0b0",
};
const FIELD_COLORS = { contamination: "#e040c8", moisture: "#2f8fff", nutrients: "#7fc93a" };
const [INK, AGENT, IDLE, WORKSPACE] = ["#0e141b", "#ffffff", "#9aa7b4", "#d9c9a0"];
const feedstockColor = (name) => `hsl(${20 + 45 * name.slice(1)} 60% 68%)`;
const highest = (levels) => Object.entries(levels).reduce((a, b) => (b[1] > a[1] ? b : a));

class Grid {
  constructor(canvas, width, height, origin = [0, 0]) {
    const box = canvas.getBoundingClientRect();
    [canvas.width, canvas.height] = [box.width * devicePixelRatio, box.height * devicePixelRatio];
    this.size = Math.min(box.width / width, box.height / height);
    this.left = (box.width - this.size * width) / 2 - origin[0] * this.size;
    this.top = (box.height - this.size * height) / 2 - origin[1] * this.size;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
  }

  cellAt(event) {
    return [(event.offsetX - this.left) / this.size - 0.5, (event.offsetY - this.top) / this.size - 0.5];
  }

  centre([x, y]) {
    return [this.left + (x + 0.5) * this.size, this.top + (y + 0.5) * this.size];
  }

  tile([x, y], color, opacity = 1) {
    const edge = (start, index) => Math.round(start + index * this.size);
    const [left, top] = [edge(this.left, x), edge(this.top, y)];
    Object.assign(this.pen, { fillStyle: color, globalAlpha: opacity });
    this.pen.fillRect(left, top, edge(this.left, x + 1) - left, edge(this.top, y + 1) - top);
    this.pen.globalAlpha = 1;
  }

  // A regular polygon: six corners for an artifact, many for a disc.
  mark([x, y], radius, corners, fill, outline) {
    const { pen, size } = this;
    pen.beginPath();
    for (let corner = 0; corner < corners; corner++) {
      const angle = (2 * Math.PI * corner) / corners;
      pen.lineTo(...this.centre([x + radius * Math.sin(angle), y + radius * Math.cos(angle)]));
    }
    pen.closePath();
    Object.assign(pen, { fillStyle: fill, strokeStyle: outline, lineWidth: Math.min(2, size / 8) });
    if (fill) pen.fill();
    if (outline) pen.stroke();
  }

  label([x, y], text, color) {
    Object.assign(this.pen, { fillStyle: color, textAlign: "center", font: "10px system-ui" });
    this.pen.fillText(text, ...this.centre([x, y + 0.46]), this.size);
  }
}

function drawWorld(canvas, world, field, chosen) {
  const { map, fields } = world;
  const grid = new Grid(canvas, map.width, map.height);
  map.terrain.forEach((terrain, cell) => {
    const at = [cell % map.width, Math.floor(cell / map.width)];
    grid.tile(at, map.terrains[terrain].color, field ? 0.08 : 0.42);
    if (field) grid.tile(at, FIELD_COLORS[field], 0.8 * Math.min(1, fields[field][cell]));
    else if (map.feedstock[cell] >= 0) {
      const color = feedstockColor(map.feedstocks[map.feedstock[cell]]);
      grid.mark(at, 0.03 + 0.09 * Math.min(1, fields.stock[cell]), 8, color);
    }
  });
  for (const at of map.workspaces) grid.tile(at, WORKSPACE, 0.5);
  for (const { at, sustained } of world.artifacts) {
    const [service, level] = highest(sustained);
    grid.mark(at, 0.4 + 0.2 * level, 6, level > 0.02 ? SERVICE_COLORS[service] : IDLE, INK);
  }
  for (const { at, alive } of world.agents) if (alive) grid.mark(at, 0.33, 16, AGENT, INK);
  if (chosen) grid.mark(chosen.at, 1.1, 32, null, AGENT);
  return grid;
}

function drawView(canvas, view) {
  const reach = 4;
  const [x, y] = view.at ?? [0, 0];
  const grid = new Grid(canvas, 2 * reach + 1, 2 * reach + 1, [x - reach, y - reach]);
  for (let east = -reach; east <= reach; east++) {
    for (let south = -reach; south <= reach; south++) {
      grid.tile([x + east, y + south], (x + east + y + south) % 2 ? "#1f2a36" : "#232f3c");
    }
  }
  if (!view.at) return;
  const { workspace } = view.places;
  if (workspace && Math.max(Math.abs(workspace[0] - x), Math.abs(workspace[1] - y)) <= reach) {
    grid.tile(workspace, WORKSPACE, 0.5);
  }
  for (const { at, feedstock } of view.feedstock_in_sight) {
    grid.mark(at, 0.08, 16, feedstockColor(feedstock));
    grid.label(at, feedstock, feedstockColor(feedstock));
  }
  for (const { at } of view.artifacts) grid.mark(at, 0.3, 6, IDLE, INK);
  for (const at of [view.at, ...Object.values(view.agents ?? {})]) grid.mark(at, 0.17, 24, AGENT, INK);
  grid.mark(view.at, 0.28, 32, null, AGENT);
}

"use strict";
// Draws the grid, and says which cell a click fell on.

const SERVICE_COLORS = {
  structural_support: "#ffcf70", ecological_support: "#b6e36b", water_capture: "#6db3ff",
  remediation: "#ff8f7a", self_maintenance: "#c79bff", adaptive_regulation: "#5fd0b0",
};
const FIELD_COLORS = { contamination: "#e040c8", moisture: "#2f8fff", nutrients: "#7fc93a" };
const [INK, CARD, AGENT, IDLE, WORKSPACE] = ["#0e141b", "#18212b", "#ffffff", "#9aa7b4", "#948c76"];
const [FLOOR, BLOCKED, UNSEEN, UNLISTED] = ["#55604f", "#1d4468", "#10171f", "#7d6a3a"];
const SIGHT = 4; // cells
const LISTED = 8; // of each kind of thing in an agent's view: the nearest

// The map and its key both take their colours from these, and nothing is drawn translucent.
const faded = (color, share) => `color-mix(in srgb, ${color} ${Math.round(100 * share)}%, ${CARD})`;
const terrainColor = ({ color }) => faded(color, 0.42);
const fieldColor = (field, level) => faded(FIELD_COLORS[field], Math.min(1, Math.max(0, level)));
const feedstockColor = (name) => `hsl(${20 + 45 * name.slice(1)} 60% 68%)`;
const highest = (levels) => Object.entries(levels).reduce((a, b) => (b[1] > a[1] ? b : a));

// The service that an artifact gives most of, or null if it gives next to nothing.
function bestService({ sustained }) {
  const [service, level] = highest(sustained);
  return level > 0.02 ? service : null;
}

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

  tile([x, y], color, gap = 0) {
    const edge = (start, index) => Math.round(start + index * this.size);
    const [left, top] = [edge(this.left, x), edge(this.top, y)];
    this.pen.fillStyle = color;
    this.pen.fillRect(left, top, edge(this.left, x + 1) - left - gap, edge(this.top, y + 1) - top - gap);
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

function drawWorld(canvas, world, field, ringed) {
  const { map, fields } = world;
  const grid = new Grid(canvas, map.width, map.height);
  map.terrain.forEach((terrain, cell) => {
    const at = [cell % map.width, Math.floor(cell / map.width)];
    grid.tile(at, field ? fieldColor(field, fields[field][cell]) : terrainColor(map.terrains[terrain]));
    if (!field && map.feedstock[cell] >= 0) {
      const color = feedstockColor(map.feedstocks[map.feedstock[cell]]);
      grid.mark(at, 0.03 + 0.09 * Math.min(1, fields.stock[cell]), 8, color);
    }
  });
  for (const at of map.workspaces) grid.tile(at, WORKSPACE);
  for (const artifact of world.artifacts) {
    const [, level] = highest(artifact.sustained);
    grid.mark(artifact.at, 0.4 + 0.2 * level, 6, SERVICE_COLORS[bestService(artifact)] ?? IDLE, INK);
  }
  // An agent on an artifact stands in the cell's corner, so that both show.
  const built = new Set(world.artifacts.map(({ at }) => String(at)));
  for (const { at } of world.agents.filter(({ alive }) => alive)) {
    if (built.has(String(at))) grid.mark([at[0] + 0.4, at[1] - 0.4], 0.24, 16, AGENT, INK);
    else grid.mark(at, 0.33, 16, AGENT, INK);
  }
  for (const { at } of ringed) grid.mark(at, 1.1, 32, null, AGENT);
  return grid;
}

// The ground is known in a square patch around the agent, smaller than the one in which it sees things.
function groundAt(ground, east, south) {
  const middle = (ground.walkable.length - 1) / 2;
  return Object.fromEntries(Object.entries(ground).map(([name, rows]) => [name, rows[middle + south]?.[middle + east]]));
}

function groundColor({ walkable, workspace }) {
  if (walkable === undefined) return UNSEEN;
  return workspace ? WORKSPACE : walkable ? FLOOR : BLOCKED;
}

function drawView(canvas, { view, ground }) {
  const [x, y] = view.at ?? [0, 0];
  const grid = new Grid(canvas, 2 * SIGHT + 1, 2 * SIGHT + 1, [x - SIGHT, y - SIGHT]);
  if (!view.at) return grid;
  const distance = (at) => Math.max(Math.abs(at[0] - x), Math.abs(at[1] - y));
  // A full list may leave things out, from the distance of its farthest on.
  const cutOff = (cells) => (cells.length < LISTED ? Infinity : Math.max(...cells.map(distance)));
  const agentsCutOff = cutOff(Object.values(view.agents ?? {}));
  const thingsCutOff = Math.min(...[view.feedstock_in_sight, view.artifacts].map((things) => cutOff(things.map(({ at }) => at))));
  for (let east = -SIGHT; east <= SIGHT; east++) {
    for (let south = -SIGHT; south <= SIGHT; south++) {
      const [at, cell] = [[x + east, y + south], groundAt(ground, east, south)];
      grid.tile(at, String(at) === String(view.places.workspace) ? WORKSPACE : groundColor(cell), 1);
      if (cell.stock) grid.mark(at, 0.08, 16, IDLE);
      if (cell.artifact) grid.mark(at, 0.3, 6, IDLE, INK);
      if (distance(at) >= Math.min(agentsCutOff, cell.walkable === undefined ? thingsCutOff : Infinity)) {
        grid.mark([at[0] + 0.3, at[1] - 0.3], 0.12, 4, UNLISTED);
      }
    }
  }
  for (const { at, feedstock } of view.feedstock_in_sight) {
    grid.mark(at, 0.08, 16, feedstockColor(feedstock));
    grid.label(at, feedstock, feedstockColor(feedstock));
  }
  for (const { at } of view.artifacts) grid.mark(at, 0.3, 6, IDLE, INK);
  for (const at of [view.at, ...Object.values(view.agents ?? {})]) grid.mark(at, 0.17, 24, AGENT, INK);
  grid.mark(view.at, 0.28, 32, null, AGENT);
  return grid;
}

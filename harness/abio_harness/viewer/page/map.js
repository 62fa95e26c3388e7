"use strict";
// Draws the grid, and says which cell a click fell on.

const FIELD_TINTS = { contamination: "190,60,220", moisture: "70,160,255", nutrients: "200,255,90" };
const [AGENT, ARTIFACT, WORKSPACE] = ["#ff6b6b", "#ffcf70", "#f4efe2"];
const feedstockColor = (index) => `hsl(${40 + index * 67} 75% 76%)`;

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

  tile([x, y], color) {
    const edge = (start, index) => Math.round(start + index * this.size);
    const [left, top] = [edge(this.left, x), edge(this.top, y)];
    this.pen.fillStyle = color;
    this.pen.fillRect(left, top, edge(this.left, x + 1) - left, edge(this.top, y + 1) - top);
  }

  // A regular polygon: four corners for a diamond, six for an artifact, many for a disc.
  mark([x, y], radius, corners, fill, outline) {
    const { pen, size } = this;
    pen.beginPath();
    for (let corner = 0; corner < corners; corner++) {
      const angle = (2 * Math.PI * corner) / corners;
      pen.lineTo(
        this.left + (x + 0.5 + radius * Math.sin(angle)) * size,
        this.top + (y + 0.5 + radius * Math.cos(angle)) * size,
      );
    }
    pen.closePath();
    Object.assign(pen, { fillStyle: fill, strokeStyle: outline, lineWidth: Math.max(1, size / 12) });
    if (fill) pen.fill();
    if (outline) pen.stroke();
  }
}

function drawWorld(canvas, world, field, chosen) {
  const { map, fields } = world;
  const grid = new Grid(canvas, map.width, map.height);
  map.terrain.forEach((terrain, cell) => {
    const at = [cell % map.width, Math.floor(cell / map.width)];
    grid.tile(at, map.terrains[terrain].color);
    grid.tile(at, "rgba(16,22,29,0.38)");
    if (field) grid.tile(at, `rgba(${FIELD_TINTS[field]},${0.6 * Math.min(1, fields[field][cell])})`);
    if (map.feedstock[cell] >= 0) {
      grid.mark(at, 0.05 + 0.07 * Math.min(1, fields.stock[cell]), 10, feedstockColor(map.feedstock[cell]));
    }
  });
  for (const at of map.workspaces) grid.mark(at, 0.42, 4, null, WORKSPACE);
  for (const { at, performance } of world.artifacts) {
    grid.mark(at, 0.6 + performance, 24, "rgba(255,207,112,0.16)");
    grid.mark(at, 0.46, 6, ARTIFACT, "#4a3305");
  }
  for (const { at, alive } of world.agents) if (alive) grid.mark(at, 0.33, 20, AGENT, "#fff");
  if (chosen) grid.mark(chosen.at, 0.85, 32, null, "#fff");
  return grid;
}

function drawView(canvas, view) {
  const reach = 6;
  const [x, y] = view.at ?? [0, 0];
  const grid = new Grid(canvas, 2 * reach + 1, 2 * reach + 1, [x - reach, y - reach]);
  for (let east = -reach; east <= reach; east++) {
    for (let south = -reach; south <= reach; south++) {
      grid.tile([x + east, y + south], (x + east + y + south) % 2 ? "#19222c" : "#1c2631");
    }
  }
  if (!view.at) return;
  for (const { at, feedstock } of view.feedstock_in_sight) {
    grid.mark(at, 0.14, 12, feedstockColor(view.seen.indexOf(feedstock)));
  }
  if (view.places.workspace) grid.mark(view.places.workspace, 0.42, 4, null, WORKSPACE);
  for (const { at } of view.artifacts) grid.mark(at, 0.42, 6, ARTIFACT, "#4a3305");
  for (const at of Object.values(view.agents ?? {})) grid.mark(at, 0.25, 20, AGENT);
  grid.mark(view.at, 0.3, 20, AGENT, "#fff");
}

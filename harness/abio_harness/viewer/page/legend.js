"use strict";
// The key to the map, and the words for the cell under the pointer.

const key = (glyph, color, label) => html("div", { class: "key" }, styled(html("i", {}, glyph), { color }), label);
const swatch = (background, label) =>
  html("div", { class: "key" }, styled(html("i", { class: "swatch" }), { background }), label);
const paired = (...keys) => html("div", { class: "paired" }, keys);
const feedstockName = (map, name) => `${name} ${words(map.structural_ids[name].split(":")[1])}`;

function scale(field) {
  const background = `linear-gradient(to right in srgb, ${fieldColor(field, 0)}, ${fieldColor(field, 1)})`;
  return [
    styled(html("div", { class: "scale" }), { background }),
    html("div", { class: "key" }, ["0", "0.5", "≥ 1"].map((label) => html("span", {}, label))),
  ];
}

function worldLegend({ map, services }, field) {
  const ground = field ? [heading(field), scale(field)] : [
    heading("terrain"),
    paired(map.terrains.map((terrain) => swatch(terrainColor(terrain), words(terrain.name)))),
    heading("feedstock"),
    paired(map.feedstocks.map((name) => key("•", feedstockColor(name), feedstockName(map, name)))),
  ];
  return [
    paired(key("●", AGENT, "agent"), swatch(WORKSPACE, "workspace"), key("○", AGENT, "chosen")),
    heading("artifact, by best service"),
    Object.keys(services).map((name) => key("⬢", SERVICE_COLORS[name], words(name))),
    key("⬢", IDLE, "none yet"),
    ground,
  ];
}

const viewLegend = () => [
  heading("in sight"), key("◉", AGENT, "you"), key("●", AGENT, "agent"), key("⬢", IDLE, "artifact"),
  key("•", feedstockColor("m00"), "feedstock, by name"), key("•", IDLE, "feedstock, unnamed"),
  key("◆", UNLISTED, `may hold more: only the nearest ${LISTED} of a kind are listed`),
  heading("ground"), swatch(FLOOR, "walkable"), swatch(WORKSPACE, "workspace"),
  swatch(BLOCKED, "blocked, as by the sea or the world's edge"), swatch(UNSEEN, "too far off to tell"),
  heading("keys"), key("↔", AGENT, "arrows move"),
];

function cellSummary({ map, fields }, [x, y]) {
  if (x < 0 || y < 0 || x >= map.width || y >= map.height) return "";
  const cell = y * map.width + x;
  const feedstock = map.feedstocks[map.feedstock[cell]];
  return [
    `(${x}, ${y}) ${words(map.terrains[map.terrain[cell]].name)}`,
    feedstock && `${feedstockName(map, feedstock)} ${fields.stock[cell]}`,
    ...Object.keys(FIELD_COLORS).map((field) => `${field} ${fields[field][cell]}`),
  ].filter(Boolean).join(" · ");
}

"use strict";
// What stands around the map. All text is put in with dom.js, as text.

const words = (name) => name.replaceAll("_", " ");
const isObject = (value) => value !== null && typeof value === "object";

function prose(value) {
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : short(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (!isObject(value)) return asText(value);
  if (Array.isArray(value)) {
    const list = value.map(prose).join(value.some(isObject) ? "; " : ", ");
    return typeof value[0] === "number" ? `(${list})` : list;
  }
  const said = Object.entries(value).map(([name, item]) => [words(name), prose(item)]);
  return said.filter(([, text]) => text).map((pair) => pair.join(" ")).join(", ");
}

const outcome = (last) => last && words(last.op) + (last.accepted ? "" : `: ${last.reason}`);
const heading = (title, note) => html("h2", {}, words(title), note && html("b", {}, note));

function recipe({ inputs, steps }) {
  const blend = inputs.map(({ feedstock, parts }) => (parts > 1 ? `${parts} ${feedstock}` : feedstock));
  const route = steps.map(({ process, intensity }) => (intensity < 1 ? `${process} at ${intensity}` : process));
  return [blend.join(" + "), ...route].join(" → ");
}

function record(item) {
  if (!item?.id) return prose(item);
  const { id, inputs, steps, ...rest } = item;
  return `${id}: ${prose({ recipe: inputs && recipe(item), ...rest })}`;
}

// Short values go into one table, and each list of things under a heading of its own.
function facts(values) {
  const entries = Object.entries(values).filter(([, value]) => prose(value));
  const lists = entries.filter(([, value]) => Array.isArray(value) && isObject(value[0]));
  const rows = entries.filter((entry) => !lists.includes(entry));
  return [
    html("dl", {}, rows.map(([name, value]) => [html("dt", {}, words(name)), html("dd", {}, prose(value))])),
    lists.map(([name, items]) => [heading(name), items.map((item) => html("p", {}, record(item)))]),
  ];
}

const bars = (levels) => Object.entries(levels).map(([name, level]) =>
  html("div", { class: "bar" },
    html("span", {}, words(name)),
    svg("svg", {}, svg("rect", { width: `${100 * level}%`, height: 6, fill: SERVICE_COLORS[name] ?? IDLE })),
    html("span", {}, level.toFixed(2))));

function artifactPanel(artifact) {
  const { program, at, tick, builder, finder, program_author, health, storage, reserve } = artifact;
  return [
    heading("program", program.id.slice(0, 16)),
    html("pre", {}, program.instructions.join("\n")),
    heading("sustained services", `performance ${artifact.performance.toFixed(2)}`),
    bars(artifact.sustained),
    facts({
      built: `by ${builder} at tick ${tick}`, recipe: recipe(artifact.recipe), tested_by: finder,
      program_by: program_author, at, health, storage, reserve, ...artifact.prose,
    }),
    heading("material"),
    bars(artifact.properties),
  ];
}

const agentPanel = ({ at, alive, energy, pack, donated, last }, { research, queue = [] } = {}) => facts({
  at, alive, energy, pack, donated, last_action: outcome(last), ...research, queue: queue.map(prose).join("\n"),
});

function possessedPanel({ view, memory, archive }, manual) {
  const { you, tick, ticks, outcomes, draft, best_known = {}, ...seen } = view;
  const best = Object.entries(best_known).map(([trait, { record, value }]) => ({ [trait]: value, in: record }));
  return [
    facts({ last_action: outcome(outcomes?.at(-1)), draft: draft && [draft], best, ...seen, memory, archive }),
    heading("manual"),
    html("p", {}, manual),
  ];
}

function key(glyph, color, label) {
  const sign = html("i", {}, glyph);
  sign.style.color = color; // the page's security policy forbids a style attribute
  return html("div", { class: "key" }, sign, label);
}

function legend(map, field) {
  const signs = [key("●", AGENT, "agent"), key("⬢", IDLE, "artifact"), key("■", WORKSPACE, "workspace")];
  if (!map) return [heading("in sight"), signs, heading("keys"), key("↔", AGENT, "arrows move")];
  const feedstock = (name) => `${name} ${words(map.structural_ids[name].split(":")[1])}`;
  return [heading("map"), signs, field ? key("■", FIELD_COLORS[field], `${field} 1.0`) : [
    heading("terrain"), map.terrains.map(({ name, color }) => key("■", color, words(name))),
    heading("feedstock"), map.feedstocks.map((name) => key("•", feedstockColor(name), feedstock(name))),
  ].flat()];
}

function chart({ series, disturbances, world, length }, { width, height }) {
  const x = (tick) => 24 + ((width - 24) * tick) / Math.max(length, 1);
  const y = (level) => 4 + (height - 20) * (1 - level);
  const label = (left, top, text) => svg("text", { x: left, y: top, "text-anchor": "end" }, text);
  const roomy = disturbances.length < 2 || x(disturbances[1][0]) - x(disturbances[0][0]) > 50;
  return [
    [0, 0.5, 1].map((level) => [
      svg("line", { x1: x(0), x2: x(length), y1: y(level), y2: y(level) }),
      label(18, y(level) + 3, String(level)),
    ]),
    disturbances.map(([tick, name]) => [
      svg("line", { x1: x(tick), x2: x(tick), y1: y(1), y2: height, "stroke-dasharray": "2 3" }),
      roomy && label(x(tick) - 3, height - 2, words(name)),
    ]),
    Object.keys(world.services).map((name, at) => svg("polyline", {
      points: series.map((row) => `${x(row[0])},${y(row[at + 1])}`).join(" "),
      stroke: SERVICE_COLORS[name],
    })),
  ];
}

function eventLine({ tick, event, agent, to, record, program, parent, ...rest }) {
  const { degradation, quality, ...traits } = record?.properties ?? {};
  const finding = quality !== undefined && highest(traits);
  const parts = [...Object.values(rest), record?.service, to && `to ${to}`];
  if (finding) parts.push(`${finding[0]} ${finding[1].toFixed(2)}`);
  return html("li", { class: event },
    html("time", {}, String(tick)), agent && `${agent} `, html("b", {}, words(event)), " ",
    parts.map(prose).filter(Boolean).join(" · "), record?.text && [" ", html("q", {}, record.text)]);
}

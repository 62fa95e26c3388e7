"use strict";
// Frames come from the server and commands go back. All text is put in with dom.js, as text.

const SERVICE_COLORS = ["#5fd0b0", "#6db3ff", "#ffcf70", "#ff8f7a", "#c79bff", "#b6e36b"];
const ARROWS = { ArrowUp: "north", ArrowDown: "south", ArrowLeft: "west", ArrowRight: "east" };
const byId = (id) => document.getElementById(id);
const words = (name) => name.replaceAll("_", " ");
const socket = new WebSocket(`ws://${location.host}/frames${location.search}`);
const command = (what, number = 0, action = "") =>
  socket.send(JSON.stringify({ do: what, number: Number(number), action }));

let frame = {};
let grid = null;
let chosenName = null;
let operations = [];

const things = () => [
  ...frame.world.agents.map((agent, number) => ({ ...agent, number })),
  ...frame.world.artifacts.map((artifact) => ({ ...artifact, name: artifact.id })),
];
const chosen = () => things().find(({ name }) => name === chosenName) ?? things()[0];
const actor = () => (frame.possessed ?? chosen()).number;

function prose(value) {
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : short(value);
  if (Array.isArray(value)) return value.map(prose).join(typeof value[0] === "object" ? "\n" : ", ");
  if (value === null || typeof value !== "object") return asText(value);
  const said = Object.entries(value).filter(([, item]) => prose(item) !== "");
  return said.map(([name, item]) => `${words(name)} ${prose(item)}`).join(", ");
}

function facts(values) {
  const rows = Object.entries(values).filter(([, value]) => prose(value) !== "");
  return html("dl", {}, rows.map(([name, value]) => [
    html("dt", {}, words(name)),
    html("dd", {}, value.instructions ? html("pre", {}, value.instructions.join("\n")) : prose(value)),
  ]));
}

const key = (color, label) =>
  html("span", { class: "key" }, svg("svg", {}, svg("circle", { cx: 5, cy: 5, r: 5, fill: color })), label);

function showChart({ series, world, length }) {
  const top = Math.max(0.1, ...series.flatMap((row) => row.slice(1)));
  const services = Object.entries(world.services);
  const lines = services.map((_, at) => svg("polyline", {
    points: series.map((row) => `${(1000 * row[0]) / length},${98 - (94 * row[at + 1]) / top}`).join(" "),
    fill: "none", stroke: SERVICE_COLORS[at], "stroke-width": 2, "vector-effect": "non-scaling-stroke",
  }));
  byId("chart").replaceChildren(
    svg("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none" },
      svg("line", { x1: 0, x2: 1000, y1: 99, y2: 99, stroke: "#2a3744" }), lines),
    html("div", {}, services.map(([name, level], at) =>
      [key(SERVICE_COLORS[at], `${words(name)} ${level.toFixed(2)}`), " "])),
  );
  byId("score").textContent = `now ${world.portfolio.toFixed(3)}, score ${world.score.toFixed(3)}`;
}

function showEvents(events) {
  byId("events").replaceChildren(...events.toReversed().map(({ tick, event, record, program, parent, ...rest }) =>
    html("li", { class: event }, html("time", {}, String(tick)), html("b", {}, words(event)),
      Object.values(rest).map(prose).join(" · "), record?.text && html("q", {}, ` ${record.text} `))));
}

function showChoices(names, current) {
  const select = byId("chosen");
  if ([...select.options].map((option) => option.value).join() !== names.join()) {
    select.replaceChildren(...names.map((name) => html("option", {}, name)));
  }
  select.value = current;
}

function showWorld() {
  const thing = chosen();
  const { id, name, number, alive, cites, geometry, peak, services, ...shown } = thing;
  showChoices(things().map((each) => each.name), name);
  const { program, sustained, performance } = shown;
  byId("details").replaceChildren(facts({ performance, sustained, program, ...shown, ...frame.minds[number] }));
  showChart(frame);
  showEvents(frame.events);
  grid = drawWorld(byId("map"), frame.world, byId("field").value, thing);
}

function showPossessed({ view, memory, archive }) {
  const { you, tick, ticks, outcomes, ...shown } = view;
  showChoices([you], you);
  byId("details").replaceChildren(facts({ last: outcomes?.at(-1), ...shown, memory, archive }));
  for (const id of ["events", "chart", "score"]) byId(id).replaceChildren();
  drawView(byId("map"), view);
}

function showOperations(manual) {
  // Each operation's line of the manual is its JSON form, and then what it does.
  operations = [...manual.matchAll(/^(\{"verb".*\}) (.*)$/gm)].map(([, form, help]) => {
    const required = Object.entries(JSON.parse(form)).filter(([name]) => !name.endsWith("?"));
    return { action: Object.fromEntries(required), help: `${help} ${form}` };
  });
  byId("op").replaceChildren(...operations.map(({ action }) => html("option", {}, action.op)));
  byId("op").onchange();
}

function show() {
  byId("title").textContent = frame.title;
  byId("notice").textContent = frame.notice;
  if (!frame.manual) return;
  if (!operations.length) showOperations(frame.manual);
  byId("mode").textContent = frame.possessed ? "possessing" : frame.live ? "live" : "recording";
  byId("play").textContent = frame.playing ? "Pause" : "Play";
  byId("tick").textContent = `${frame.tick} / ${frame.length}`;
  Object.assign(byId("seek"), { max: frame.length, disabled: frame.live });
  if (!byId("seek").matches(":active")) byId("seek").value = frame.tick;
  byId("possess").textContent = frame.possessed ? "Release" : "Possess";
  for (const id of ["services", "feed", "field"]) byId(id).hidden = Boolean(frame.possessed);
  byId("orders").hidden = !frame.live || actor() === undefined;
  frame.possessed ? showPossessed(frame.possessed) : showWorld();
}

function send(action) {
  command("order", actor(), action);
  if (frame.possessed && !frame.playing) command("step");
}

socket.onmessage = ({ data }) => { frame = JSON.parse(data); show(); };
socket.onclose = () => { byId("notice").textContent = "abio watch has stopped."; };
window.onresize = byId("field").onchange = show;
byId("legend").append(key(AGENT, "agent"), key(ARTIFACT, "artifact"), key(WORKSPACE, "workspace"));
byId("play").onclick = () => command(frame.playing ? "pause" : "play");
byId("step").onclick = () => command("step");
byId("speed").onchange = ({ target }) => command("speed", target.value);
byId("seek").onchange = ({ target }) => command("seek", target.value);
byId("chosen").onchange = ({ target }) => { chosenName = target.value; show(); };
byId("possess").onclick = () => command(frame.possessed ? "release" : "possess", actor());
byId("orders").onsubmit = (event) => { event.preventDefault(); send(byId("action").value); };
byId("op").onchange = () => {
  const { action, help } = operations[byId("op").selectedIndex];
  [byId("action").value, byId("help").textContent] = [JSON.stringify(action), help];
};
byId("map").onclick = (event) => {
  if (!frame.world) return;
  const [x, y] = grid.cellAt(event);
  const distance = ({ at }) => Math.hypot(at[0] - x, at[1] - y);
  // Clicking again goes on to whatever else stands in that cell.
  const nearest = Math.min(...things().map(distance));
  const stack = things().filter((thing) => distance(thing) === nearest).map(({ name }) => name);
  chosenName = stack[(stack.indexOf(chosenName) + 1) % stack.length];
  show();
};
window.onkeydown = (event) => {
  if (!frame.possessed || !ARROWS[event.key] || event.target.matches("textarea, select")) return;
  event.preventDefault();
  send(JSON.stringify({ verb: "intervene", op: "move", direction: ARROWS[event.key] }));
};

"use strict";
// Frames come from the server, and commands go back.

const ARROWS = { ArrowUp: "north", ArrowDown: "south", ArrowLeft: "west", ArrowRight: "east" };
const byId = (id) => document.getElementById(id);
const put = (id, ...children) => byId(id).replaceChildren(...children.flat(Infinity).filter(Boolean));
const socket = new WebSocket(`ws://${location.host}/frames${location.search}`);
const command = (what, number = 0, action = "") =>
  socket.send(JSON.stringify({ do: what, number: Number(number), action }));

let frame = {};
let unread = null;
let grid = null;
let chosenName = null;
let operations = [];

const things = () => [
  ...frame.world.agents.map((agent, number) => ({ ...agent, number })),
  ...frame.world.artifacts.map((artifact) => ({ ...artifact, name: artifact.id })),
];
const chosen = () => things().find(({ name }) => name === chosenName) ?? things()[0];
const actor = () => (frame.possessed ?? chosen()).number;

function showChoices(names, current) {
  const select = byId("chosen");
  if ([...select.options].map((option) => option.value).join() !== names.join()) {
    put("chosen", names.map((name) => html("option", {}, name)));
  }
  select.value = current;
}

function showWorld() {
  const [thing, field, { world }] = [chosen(), byId("field").value, frame];
  showChoices(things().map(({ name }) => name), thing.name);
  put("details", thing.id ? artifactPanel(thing) : agentPanel(thing, frame.minds[thing.number]));
  put("legend", legend(world.map, field));
  put("score", `portfolio ${world.portfolio.toFixed(3)} · score ${world.score.toFixed(3)}`);
  put("levels", bars(world.services));
  put("chart", chart(frame, byId("chart").getBoundingClientRect()));
  put("events", frame.events.toReversed().map(eventLine));
  grid = drawWorld(byId("map"), world, field, thing);
}

function showPossessed({ view }) {
  showChoices([view.you], view.you);
  put("details", possessedPanel(frame.possessed, frame.manual));
  put("legend", legend());
  for (const id of ["events", "chart", "levels", "score"]) put(id);
  drawView(byId("map"), view);
}

function showOperations(manual) {
  // Each operation's line of the manual is its JSON form, and then what it does.
  operations = [...manual.matchAll(/^(\{"verb".*\}) (.*)$/gm)].map(([, form, help]) => {
    const keys = Object.entries(JSON.parse(form));
    const optional = keys.filter(([name]) => name.endsWith("?")).map(([name]) => name.slice(0, -1));
    return {
      action: Object.fromEntries(keys.filter(([name]) => !name.endsWith("?"))),
      help: optional.length ? `${help} Optional: ${optional.join(", ")}.` : help,
    };
  });
  put("op", operations.map(({ action }) => html("option", {}, action.op)));
  byId("op").onchange();
}

function show() {
  if (unread) [frame, unread] = [JSON.parse(unread), null];
  put("title", frame.title);
  put("notice", socket.readyState === WebSocket.CLOSED ? "abio watch has stopped." : frame.notice);
  if (!frame.manual) return;
  if (!operations.length) {
    showOperations(frame.manual);
    byId("speed").value = frame.speed;
  }
  put("mode", frame.possessed ? "possessing" : frame.live ? "live" : "recording");
  put("play", frame.playing ? "Pause" : "Play");
  put("tick", `${frame.tick} / ${frame.length}`);
  put("possess", frame.possessed ? "Release" : "Possess");
  Object.assign(byId("seek"), { max: frame.length, disabled: frame.live });
  if (!byId("seek").matches(":active")) byId("seek").value = frame.tick;
  for (const id of ["services", "feed", "field"]) byId(id).hidden = Boolean(frame.possessed);
  byId("orders").hidden = !frame.live || actor() === undefined;
  frame.possessed ? showPossessed(frame.possessed) : showWorld();
}

function send(action) {
  command("order", actor(), action);
  if (frame.possessed && !frame.playing) command("step");
}

socket.onmessage = ({ data }) => {
  // Only the newest frame is drawn, so that a slow browser never falls behind.
  if (!unread) requestAnimationFrame(show);
  unread = data;
};
socket.onclose = window.onresize = byId("field").onchange = show;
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

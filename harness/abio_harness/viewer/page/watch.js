"use strict";
// Frames come from the server, and commands go back.

const ARROWS = { ArrowUp: "north", ArrowDown: "south", ArrowLeft: "west", ArrowRight: "east" };
const PAGE = crypto.randomUUID();
const socket = new WebSocket(`ws://${location.host}/frames${location.search}`);

// The layer, the tab and the selection are kept in the address, so that a reload keeps them.
const settings = new URLSearchParams(location.hash.slice(1));

let frame = {};
let unread = null;
let grid = null;
let pointer = null; // the cell under the mouse
let sent = 0; // commands sent so far

function command(what, number = 0, action = "") {
  socket.send(JSON.stringify({ do: what, number: Number(number), action, page: PAGE, serial: ++sent }));
}

function set(name, value) {
  settings.set(name, value);
  history.replaceState(null, "", `#${settings}`);
  show();
}

const mode = () => (socket.readyState === WebSocket.CLOSED ? "stopped" : frame.mode);
const isCurrent = () => (frame.heard[PAGE] ?? 0) === sent; // whether the frame reflects every command
const onMap = () => [
  ...frame.world.agents.map((agent, number) => ({ ...agent, number })),
  ...frame.world.artifacts.map((artifact) => ({ ...artifact, name: artifact.id })),
];
const actor = () => (frame.possessed ?? chosen()).number;

// A thing that is not there at this tick stays chosen, since a recording may be wound back to it.
// In a solo world, any choice of an agent means its only agent.
function chosen() {
  const { agents } = frame.world;
  const wanted = settings.get("chosen");
  const name = wanted && !(wanted.startsWith("agent_") && agents.length === 1) ? wanted : agents[0].name;
  const program = [...frame.programs, ...frame.world.artifacts.map((artifact) => artifact.program)]
    .find(({ id }) => id === name);
  return onMap().find((thing) => thing.name === name) ?? { name, ...program };
}

function choose(name) {
  set("chosen", name);
  askForForms();
}

function askForForms() {
  if (mode() === "live" && actor() !== undefined) command("choose", actor());
}

function showChoices(id, choices, current) {
  put(id, choices.map(([value, label]) => html("option", { value }, label)));
  byId(id).value = current;
}

function showTab(tab) {
  for (const button of byId("tabs").querySelectorAll("button")) button.ariaPressed = button.dataset.tab === tab;
  [byId("atlas").hidden, byId("listing").hidden] = [tab !== "map", tab === "map"];
}

function inspector(thing) {
  if (thing.instructions) return programPanel(thing, frame);
  if (thing.sustained) return artifactPanel(thing, frame.programs);
  if (thing.at) return agentPanel(thing, frame.planners[thing.number]);
  return html("p", {}, `At this tick the world holds no ${thing.name}.`);
}

function showWorld() {
  const [thing, { world }] = [chosen(), frame];
  const tab = ["artifacts", "programs"].find((name) => name === settings.get("tab")) ?? "map";
  const field = Object.keys(FIELD_COLORS).find((name) => name === settings.get("layer")) ?? "";
  const names = new Set([...onMap().map(({ name }) => name), thing.name]);
  showChoices("chosen", [...names].map((name) => [name, name]), thing.name);
  put("details", inspector(thing));
  put("score", `this world: portfolio ${world.portfolio.toFixed(3)} · score ${world.score.toFixed(3)}`);
  put("levels", bars(world.services));
  put("chart", chart(frame, byId("chart").getBoundingClientRect()));
  put("shown", frame.event_count > frame.events.length && `the newest ${frame.events.length} of ${frame.event_count}`);
  put("events", frame.events.toReversed().map(eventLine));
  showTab(tab);
  if (tab === "artifacts") put("listing", artifactList(world.artifacts, thing.name));
  else if (tab === "programs") put("listing", familyTree(frame, thing.program?.id ?? thing.name));
  else {
    byId("field").value = field;
    put("legend", worldLegend(world, field));
    const ringed = thing.at ? [thing] : world.artifacts.filter(({ program }) => program.id === thing.name);
    grid = drawWorld(byId("map"), world, field, ringed);
  }
  showPointed();
}

const showPointed = () => put("pointed", frame.world && pointer && cellSummary(frame.world, pointer));

function showPossessed({ view }) {
  showChoices("chosen", [[view.you, view.you]], view.you);
  put("details", possessedPanel(frame.possessed));
  put("legend", viewLegend());
  for (const id of ["events", "chart", "levels", "score", "listing", "pointed"]) put(id);
  showTab("map");
  grid = drawView(byId("map"), frame.possessed);
}

function notice() {
  if (mode() === frame.mode) return [lastOutcome(frame), frame.notice].filter(Boolean).join(" · ");
  const resume = frame.mode === "live" ? " Run the same command again to go on from here." : "";
  return `abio watch has stopped.${resume}`;
}

function showHeader() {
  document.title = frame.title ?? "abio watch";
  put("title", frame.title);
  put("caption", frame.caption);
  put("notice", notice());
  put("mode", mode() === "live" && frame.possessed ? "possessing" : mode());
  byId("mode").className = mode();
  byId("controls").disabled = byId("orders").disabled = !["live", "recording"].includes(mode());
}

function showPace() {
  const [seek, atEnd] = [byId("seek"), frame.mode === "recording" && frame.target === frame.end];
  put("play", frame.playing && mode() !== "stopped" ? "Pause" : atEnd ? "Replay" : "Play");
  put("tick", `${frame.tick} / ${frame.ticks}`);
  byId("step").disabled = atEnd;
  byId("solo").hidden = !(frame.worlds?.length > 1);
  Object.assign(seek, { max: frame.end, disabled: frame.mode !== "recording" });
  // A frame from before the last command would undo what the person has just set.
  if (!isCurrent()) return;
  if (!seek.matches(":active")) seek.value = frame.target;
  byId("speed").value = frame.speed;
  showChoices("solo", (frame.worlds ?? []).map((number) => [number, `solo world ${number + 1}`]), frame.shown_world);
}

function show() {
  const hadForms = Boolean(frame.forms);
  if (unread) [frame, unread] = [JSON.parse(unread), null];
  showHeader();
  if (!frame.ticks) return;
  showPace();
  for (const id of ["services", "feed", "field", "tabs"]) byId(id).hidden = Boolean(frame.possessed);
  frame.possessed ? showPossessed(frame.possessed) : showWorld();
  byId("orders").hidden = !frame.forms || actor() === undefined;
  put("possess", frame.possessed ? "Release" : "Possess");
  if (frame.forms) showOrders(frame);
  if (frame.forms && !hadForms) askForForms();
}

socket.onmessage = ({ data }) => {
  // Only the newest frame is drawn, so that a slow browser never falls behind.
  if (!unread) requestAnimationFrame(show);
  unread = data;
};
socket.onclose = window.onresize = show;
byId("play").onclick = () => command(frame.playing ? "pause" : "play");
byId("step").onclick = () => command("step");
byId("speed").onchange = ({ target }) => command("speed", target.value);
byId("seek").oninput = ({ target }) => command("seek", target.value);
byId("solo").onchange = ({ target }) => command("world", target.value);
byId("field").onchange = ({ target }) => set("layer", target.value);
byId("chosen").onchange = ({ target }) => choose(target.value);
byId("possess").onclick = () => command(frame.possessed ? "release" : "possess", actor());
byId("send").onclick = () => command("order", actor(), byId("action").value);
byId("cancel").onclick = () => command("cancel", actor());
byId("op").onchange = () => fillIn(frame.forms, true);
byId("tabs").onclick = ({ target }) => target.dataset.tab && set("tab", target.dataset.tab);
// Act on mousedown, since a link may be redrawn before a click ends. The click is for the keyboard.
window.onmousedown = ({ target }) => { if (target.dataset?.name) choose(target.dataset.name); };
window.onclick = ({ target, detail }) => { if (target.dataset?.name && !detail) choose(target.dataset.name); };
byId("map").onmousemove = (event) => { pointer = grid?.cellAt(event).map(Math.round); showPointed(); };
byId("map").onmouseleave = () => { pointer = null; showPointed(); };
byId("map").onclick = (event) => {
  if (!frame.world) return;
  const [x, y] = grid.cellAt(event);
  const distance = ({ at }) => Math.hypot(at[0] - x, at[1] - y);
  // Clicking again goes on to whatever else stands in that cell.
  const nearest = Math.min(...onMap().map(distance));
  const stack = onMap().filter((thing) => distance(thing) === nearest).map(({ name }) => name);
  choose(stack[(stack.indexOf(chosen().name) + 1) % stack.length]);
};
window.onkeydown = (event) => {
  const playing = frame.possessed && mode() === "live";
  if (!playing || !ARROWS[event.key] || event.target.matches("textarea, select")) return;
  event.preventDefault();
  command("order", actor(), JSON.stringify({ verb: "intervene", op: "move", direction: ARROWS[event.key] }));
};

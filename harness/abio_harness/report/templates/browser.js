
// The list of trials: filters, pages, and unpacking the one that is chosen.

const PAGE = 12;
const cellNames = embedded("cell-names");
const trials = [...document.querySelectorAll(".chunk")]
  .flatMap((chunk) => JSON.parse(chunk.dataset.rows).map(
    ([cell, index, repeat, score, ending, actions], slot) => {
      const [task, condition, agent] = cellNames[cell];
      return { cell, task, condition, agent, index, repeat, score, ending, actions, chunk, slot };
    }))
  .sort((a, b) => a.cell - b.cell || a.index - b.index || a.repeat - b.repeat);
const REPEATED = trials.some(({ repeat }) => repeat > 0);
const ORDERS = {
  "grid order": () => 0,
  "by world": (a, b) => a.index - b.index,
  "lowest score": (a, b) => a.score - b.score,
  "highest score": (a, b) => b.score - a.score,
};
const view = { filters: {}, order: "grid order", page: 0, chosen: null };

// A link names its trial, so that it still holds when the spec gains a level or an agent.
const anchorOf = ({ task, condition, agent, index, repeat }) => `#trial?${new URLSearchParams(
  { task, ...(condition && { condition }), agent, index, ...(repeat && { repeat }) })}`;

const repeatOf = ({ repeat }) => (REPEATED ? `, repeat ${repeat}` : "");

async function unpack({ chunk, slot }) {
  const bytes = Uint8Array.from(atob(chunk.textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[slot];
}

function sameWorld(trial) {
  const links = trials
    .filter((other) => ["task", "condition", "index"].every((field) => other[field] === trial[field]))
    .filter((other) => other !== trial)
    .map((other) => html("a", { href: anchorOf(other) }, `${other.agent}${repeatOf(other)}: ${other.score}`));
  return links.length > 0 && html("p", { class: "same-world" }, "On the same world:", links);
}

function present(scroll, content) {
  const section = document.getElementById("trial");
  section.replaceChildren(content);
  section.hidden = false;
  if (!scroll) return;
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

const notice = (words) => html("p", { class: "notice" }, words);

async function openTrial(trial, scroll) {
  view.chosen = trial;
  drawList();
  const record = await unpack(trial);
  if (view.chosen !== trial) return;
  const title = `${trial.agent} on ${trial.task}, trial ${trial.index}${repeatOf(trial)}`;
  present(scroll, trialView(record, { ...trial, title }, sameWorld(trial)));
}

function drawList() {
  const wanted = Object.entries(view.filters).filter(([, value]) => value !== null);
  const matching = trials
    .filter((trial) => wanted.every(([field, value]) => trial[field] === value))
    .sort(ORDERS[view.order]);
  const start = view.page * PAGE;
  const shown = matching.slice(start, start + PAGE);
  const columns = ["score", "agent", "task", cellNames[0][1] && "condition", "index", REPEATED && "repeat", "ending", "actions"]
    .filter(Boolean);
  const rows = shown.map((trial) => columns.map((field) => trial[field]));
  document.getElementById("list").replaceChildren(table(columns, rows, (at) => {
    const anchor = anchorOf(shown[at]);
    const choose = () => (location.hash === anchor ? openTrial(shown[at], true) : (location.hash = anchor));
    return {
      class: shown[at] === view.chosen ? "choice chosen" : "choice",
      tabindex: 0,
      onclick: choose,
      onkeydown: (event) => { if (event.key === "Enter") choose(); },
    };
  }));
  // The buttons stay, and are never truly disabled, since either would drop the keyboard's focus.
  previous.setAttribute("aria-disabled", start === 0);
  next.setAttribute("aria-disabled", start + PAGE >= matching.length);
  range.textContent = `${shown.length && start + 1} to ${start + shown.length} of ${matching.length.toLocaleString("en")}`;
}

const [previous, next] = [["Previous", -1], ["Next", 1]].map(([text, by]) => html("button", {
  onclick: ({ target }) => {
    if (target.getAttribute("aria-disabled") === "false") view.page += by;
    drawList();
  },
}, text));
const range = html("span", { role: "status" });
document.getElementById("pager").append(previous, next, range);

function menu(name, options, choose) {
  const onchange = (event) => { choose(event.target.selectedIndex); view.page = 0; drawList(); };
  return html("label", {}, `${name} `,
    html("select", { name, onchange }, options.map((option) => html("option", {}, option))));
}

for (const field of ["task", "condition", "agent", "ending"]) {
  const values = [null, ...new Set(trials.map((trial) => trial[field]))];
  if (values.length > 2) {
    document.getElementById("filters").append(
      menu(field, values.map((value) => value ?? "all"), (at) => (view.filters[field] = values[at])));
  }
}
document.getElementById("filters").append(
  menu("order", Object.keys(ORDERS), (at) => (view.order = Object.keys(ORDERS)[at])));

// Open the trial that the address names. False if it names none.
function followLink() {
  const [, query] = location.hash.match(/^#trial\?(.*)/) ?? [];
  if (query === undefined) return false;
  const wanted = namesIn(new URLSearchParams(query));
  const trial = trials.find((each) =>
    Object.entries(wanted).every(([field, value]) => String(each[field]) === (value || UNNAMED[field])));
  if (trial) {
    openTrial(trial, !history.state?.isOpening);
  } else {
    view.chosen = null;
    drawList();
    const name = Object.entries(wanted).filter(([, value]) => value).map((pair) => pair.join(" "));
    present(true, notice(`This page does not hold the linked trial (${name.join(", ")}). ` +
      "It may not have been played, or --max-trials may have left it out."));
  }
  return true;
}

const UNNAMED = { condition: "", repeat: "0" }; // what a link means by leaving these out

const namesIn = (query) => Object.fromEntries(
  ["task", "condition", "agent", "index", "repeat"].map((field) => [field, query.get(field) ?? ""]));

// An address that names a section remembers the trial that was open, so that Back returns to it.
function followAddress() {
  if (followLink() || !trials.length) return;
  const trial = trials.find((each) => anchorOf(each) === history.state?.trial) ?? view.chosen ?? trials[0];
  history.replaceState({ trial: anchorOf(trial), isOpening: true }, "", location.hash || anchorOf(trial));
  if (trial !== view.chosen) openTrial(trial, false);
}

// That notice is known only once the page is written, but belongs at its head.
document.getElementById("findings").append(...document.querySelectorAll("#unreplayed"));
addEventListener("hashchange", followAddress);
followAddress();

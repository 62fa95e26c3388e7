
// The list of trials: filters, pages, and unpacking the one that is chosen.

const PAGE = 12;
const cellNames = embedded("cell-names");
const trials = [...document.querySelectorAll(".parcel")]
  .flatMap((parcel) => JSON.parse(parcel.dataset.rows).map(
    ([cell, index, score, ending, actions], slot) => {
      const [task, condition, agent] = cellNames[cell];
      return { cell, task, condition, agent, index, score, ending, actions, parcel, slot };
    }))
  .sort((a, b) => a.cell - b.cell || a.index - b.index);
const ORDERS = {
  "grid order": () => 0,
  "by world": (a, b) => a.index - b.index,
  "lowest score": (a, b) => a.score - b.score,
  "highest score": (a, b) => b.score - a.score,
};
const view = { filters: {}, order: "grid order", page: 0, chosen: null };

// A link names its trial, so that it still holds when the spec gains a level or an agent.
const anchorOf = ({ task, condition, agent, index }) =>
  `#trial?${new URLSearchParams({ task, ...(condition && { condition }), agent, index })}`;

async function unpack({ parcel, slot }) {
  const bytes = Uint8Array.from(atob(parcel.textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[slot];
}

function sameWorld(trial) {
  const links = trials
    .filter((other) => ["task", "condition", "index"].every((field) => other[field] === trial[field]))
    .filter((other) => other !== trial)
    .map((other) => html("a", { href: anchorOf(other) }, `${other.agent} ${other.score.toFixed(3)}`));
  return links.length > 0 && html("p", { class: "same-world" }, "On the same world:", links);
}

function present(scroll, ...content) {
  const section = document.getElementById("trial");
  section.replaceChildren(...content.filter(Boolean));
  section.hidden = false;
  if (scroll) section.scrollIntoView();
}

const notice = (words) => html("p", { class: "notice" }, words);

async function openTrial(trial, scroll, warning) {
  view.chosen = trial;
  drawList();
  const record = await unpack(trial);
  if (view.chosen !== trial) return;
  present(scroll, warning && notice(warning), trialView(record, trial.condition, sameWorld(trial)));
}

function drawList() {
  const wanted = Object.entries(view.filters).filter(([, value]) => value !== null);
  const matching = trials
    .filter((trial) => wanted.every(([field, value]) => trial[field] === value))
    .sort(ORDERS[view.order]);
  const start = view.page * PAGE;
  const shown = matching.slice(start, start + PAGE);
  const columns = ["score", "agent", "task", "condition", "index", "ending", "actions"]
    .filter((field) => field !== "condition" || cellNames[0][1]);
  const rows = shown.map((trial) =>
    columns.map((field) => (field === "score" ? trial.score.toFixed(3) : trial[field])));
  document.getElementById("list").replaceChildren(table(columns, rows, (at) => {
    const anchor = anchorOf(shown[at]);
    const choose = () => (location.hash === anchor ? followLink() : (location.hash = anchor));
    return {
      class: shown[at] === view.chosen ? "choice chosen" : "choice",
      tabindex: 0,
      onclick: choose,
      onkeydown: (event) => { if (event.key === "Enter") choose(); },
    };
  }));
  const turnPage = (text, by, disabled) =>
    html("button", { disabled, onclick: () => { view.page += by; drawList(); } }, text);
  document.getElementById("pager").replaceChildren(
    turnPage("Previous", -1, start === 0),
    turnPage("Next", 1, start + PAGE >= matching.length),
    `${shown.length && start + 1} to ${start + shown.length} of ${matching.length.toLocaleString("en")}`);
}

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
  const [, cell, index] = location.hash.match(/^#trial-(\d+)-(\d+)$/) ?? [];
  if (query === undefined && cell === undefined) return false;
  const wanted = cell ? { cell, index } : namesIn(new URLSearchParams(query));
  const trial = trials.find((each) =>
    Object.entries(wanted).every(([field, value]) => String(each[field]) === value));
  if (trial) {
    openTrial(trial, true, cell && "This link gives a place in the grid. If the spec has changed " +
      "since the link was made, it may have meant another trial.");
  } else {
    view.chosen = null;
    drawList();
    const name = Object.entries(wanted).filter(([, value]) => value).map((pair) => pair.join(" "));
    present(true, notice(`This page does not hold the linked trial (${name.join(", ")}). ` +
      "It may not have been played, or --max-trials may have left it out."));
  }
  return true;
}

const namesIn = (query) => Object.fromEntries(
  ["task", "condition", "agent", "index"].map((field) => [field, query.get(field) ?? ""]));

addEventListener("hashchange", followLink);
if (!followLink() && trials.length) openTrial(trials[0], false);


// The list of trials: filters, pages, and unpacking the one that is chosen.

const PAGE = 12;
const cellNames = JSON.parse(document.getElementById("cell-names").textContent);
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
const anchorOf = (trial) => `#trial-${trial.cell}-${trial.index}`;

async function unpack({ parcel, slot }) {
  const bytes = Uint8Array.from(atob(parcel.textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[slot];
}

async function openTrial(trial, scroll) {
  view.chosen = trial;
  drawList();
  const record = await unpack(trial);
  if (view.chosen !== trial) return;
  const section = document.getElementById("trial");
  section.replaceChildren(trialView(record, trial.condition));
  section.hidden = false;
  if (scroll) section.scrollIntoView();
}

function drawList() {
  const wanted = Object.entries(view.filters).filter(([, value]) => value !== null);
  const matching = trials
    .filter((trial) => wanted.every(([field, value]) => trial[field] === value))
    .sort(ORDERS[view.order]);
  const start = view.page * PAGE;
  const shown = matching.slice(start, start + PAGE);
  const columns = ["task", "condition", "agent", "ending", "index", "actions", "score"]
    .filter((field) => field !== "condition" || cellNames[0][1]);
  const rows = shown.map((trial) =>
    columns.map((field) => (field === "score" ? trial.score.toFixed(3) : trial[field])));
  document.getElementById("list").replaceChildren(table(columns, rows, (at) => {
    const choose = () => (location.hash = anchorOf(shown[at]));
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

const linked = () => trials.find((trial) => anchorOf(trial) === location.hash);
addEventListener("hashchange", () => linked() && openTrial(linked(), true));
if (trials.length) openTrial(linked() ?? trials[0], Boolean(linked()));


// One trial, opened. Each part is left out when the record has nothing for it.

const answerText = (answer) =>
  Array.isArray(answer) ? answer.map(asText).join(", ") : asText(answer);

function actionText(action) {
  if (typeof action?.verb !== "string") return asText(action);
  const { verb, ...rest } = action;
  return [verb, ...Object.values(rest).map(answerText)].join(" ");
}

const part = (title, note, ...content) =>
  [html("h3", {}, title), note && html("p", { class: "note" }, note), ...content];

const scrolling = (content) => html("div", { class: "scroll" }, content);

function turnByTurn(record) {
  const { truth } = record;
  const steps = record.actions.map((action, at) => ({ action: action ?? "", ...record.outcomes?.[at] }));
  const network = truth && networkView(truth);
  const charts = [...(truth?.molecules ?? [])]
    .sort((a, b) => !a.role - !b.role || a.name.localeCompare(b.name, "en", { numeric: true }))
    .map((molecule) => levelChart(molecule, truth, steps));
  const caption = html("span");
  const slider = html("input", {
    type: "range", min: 0, max: steps.length - 1, "aria-label": "action",
    oninput: () => show(slider.valueAsNumber),
  });
  const log = table(
    ["turn", "action", "outcome", "requested", "applied", "change"],
    steps.map((step) => [
      step.turn,
      actionText(step.action).slice(0, 400),
      step.accepted ? step.reason || "accepted" : `rejected: ${step.reason}`,
      ...[step.requested, step.applied, step.change].map((value) =>
        (step.action.verb === "intervene" ? value : "")),
    ]),
    (at) => ({ class: steps[at].accepted ? "choice" : "choice bad", onclick: () => show(at) }));

  function show(at) {
    const { action, turn } = steps[at];
    slider.value = at;
    caption.textContent = `Turn ${turn}: ${actionText(action).slice(0, 100)}`;
    charts.forEach(({ showTurn }) => showTurn(turn));
    [...log.tBodies[0].rows].forEach((row, index) => row.classList.toggle("chosen", index === at));
    const named = [action.probe, action.lever, action.answer].flat(3);
    network?.querySelectorAll("[data-name]").forEach((node) =>
      node.classList.toggle("acted", named.includes(node.dataset.name)));
  }

  if (steps.length) show(0);
  return html("div", {},
    steps.length > 0 && html("div", { class: "turn" }, slider, caption),
    truth && html("div", { class: "world" },
      // A network that would have to shrink too far takes a row of its own.
      html("div", { style: `flex-basis: ${0.8 * network.getAttribute("width")}px` },
        part("The true network",
          "Circles are molecules, boxes reactions. Dashed purple is hidden from the agent, " +
          "orange is the answer, dotted green a modifier; this turn's action glows.",
          network)),
      html("div", {},
        part("True levels against readings",
          "Lines are true levels, dots what the agent read. Green marks a measurement, orange " +
          "an intervention. A dotted line is a goal (green) or a limit (red).",
          html("div", { class: "charts" }, charts.map(({ chart }) => chart))))),
    steps.length > 0 && part("Actions", "", scrolling(log)));
}

const block = (role, text) => [html("b", {}, role), html("pre", {}, text)];

function prompts({ prompts = [], calls = [], prompt_parts: parts = [] }) {
  const items = [
    ...prompts.map((text, at) => folded(`Prompt ${at + 1}`, () => html("pre", {}, text))),
    ...calls.map((call) => folded(
      `Turn ${call.turn}, ${call.purpose}: ${(call.reply?.text ?? "no reply").slice(0, 300)}`,
      () => html("div", {},
        block("system", parts[call.system]),
        call.messages.map((place, at) => block(at % 2 ? "assistant" : "user", parts[place])),
        call.reply && block("reply", call.reply.text)))),
  ];
  return items.length > 0 && part("Prompts", "", scrolling(items));
}

function thinking({ calls = [] }) {
  const items = calls.filter((call) => call.reply?.thinking).map(({ turn, purpose, reply }) =>
    folded(`Turn ${turn}, ${purpose}: ${reply.thinking.slice(0, 150)}`,
      () => html("pre", {}, reply.thinking)));
  return items.length > 0 && part("Thinking",
    "As the server reported it. It was never played, or sent back to the model.", scrolling(items));
}

function python({ python = [] }) {
  const items = python.map(({ turn, code, output }) =>
    html("div", {}, block(`Turn ${turn}: code`, code), block("output", output)));
  return items.length > 0 && part("Python", "", scrolling(items));
}

function rowsOfFields(title, rows) {
  if (!rows?.length) return null;
  const columns = [...new Set(rows.flatMap(Object.keys))];
  return part(title, "", scrolling(table(columns, rows.map((row) => columns.map((key) => row[key])))));
}

const factList = (facts) => html("dl", { class: "facts" }, facts.map(([name, value]) =>
  html("div", {}, html("dt", {}, name.replaceAll("_", " ")), html("dd", {}, asText(value)))));

function trialView(record, condition) {
  const known = (values) => Object.entries(values).filter(([, value]) => value != null);
  const metrics = known(record.metrics);
  const facts = known({
    score: record.score.toFixed(3),
    ending: record.terminal_reason,
    "true answer": answerText(record.truth?.key) || null,
    cost: record.cost_usd ? `$${record.cost_usd}` : null,
    actions: record.actions.length || null,
    tools: answerText(record.tools) || null,
  });
  const problems = [record.taint && `Taint: ${asText(record.taint)}`,
    record.traceback ?? record.error,
    record.replay_problem && `This trial cannot be replayed here: ${record.replay_problem}`];
  const { truth, tables = {}, image, prompt_parts, ...stored } = record;
  return html("div", {},
    html("h2", {}, `${record.agent} on ${record.task}, trial ${record.index}`),
    html("p", { class: "note" }, [record.env_id, condition].filter(Boolean).join(" · ")),
    factList(facts),
    record.brief?.question && html("blockquote", {}, asText(record.brief.question)),
    problems.map((text) => text && html("pre", { class: "bad" }, text)),
    image && html("img", { class: "plot", src: image, alt: "The world at the end" }),
    turnByTurn(record),
    Object.entries(tables).map(([title, rows]) => rowsOfFields(title, rows)),
    rowsOfFields("Probes", record.probes),
    metrics.length > 0 && part("Metrics", "", factList(metrics)),
    python(record),
    thinking(record),
    prompts(record),
    folded("The brief and the whole record", () => html("pre", {}, JSON.stringify(stored, null, 1))));
}


// One trial, opened. Each part is left out when the record has nothing for it.

const answerText = (answer) =>
  Array.isArray(answer) ? answer.map(asText).join(", ") : asText(answer);

function actionText(action) {
  if (typeof action?.verb !== "string") return asText(action);
  const { verb, member, say, ...rest } = action;
  return [...(member ? [`${member}:`] : []), verb, ...Object.values(rest).map(answerText)].join(" ");
}

// Each action beside its outcome. Those that were accepted are spelt as the env reads them.
function stepsOf(record) {
  const fold = (word) => (typeof word === "string" ? word.trim().toLowerCase() : undefined);
  return record.actions.map((action, at) => {
    const outcome = record.outcomes?.[at] ?? {};
    const { verb, probe, lever, answer } = outcome.accepted ? action : {};
    const text = record.truth?.exam && action?.answer ? "commit a theory" : actionText(action);
    return { ...outcome, text, verb: fold(verb), probe: fold(probe), lever: fold(lever), answer };
  });
}

function resultText(step, truth) {
  if (step.verb === "measure") {
    const measure = truth?.measures.find(({ turn }) => turn === step.turn + 1);
    return measure && `read ${measure.value} on turn ${measure.turn}`;
  }
  if (step.verb !== "intervene") return "";
  if (takesSample(step, truth)) return `a fresh sample, from turn ${step.turn + 1}`;
  return `set to ${step.applied}, a change of ${step.change}`;
}

function turnByTurn(record, steps) {
  const { truth } = record;
  const network = truth && networkView(truth);
  const charts = truth && levelCharts(record, steps);
  const caption = html("span");
  const slider = html("input", {
    type: "range", min: 0, max: steps.length - 1, "aria-label": "action",
    oninput: () => show(slider.valueAsNumber),
  });
  const log = table(
    ["turn", "action", "outcome", "result"],
    steps.map((step) => [
      step.turn,
      step.text.slice(0, 400),
      step.accepted ? step.reason || "accepted" : `rejected: ${step.reason}`,
      resultText(step, truth),
    ]),
    (at) => ({ class: steps[at].accepted ? "choice" : "choice bad", onclick: () => show(at) }));

  function show(at) {
    const { text, turn, probe, lever, answer } = steps[at];
    slider.value = at;
    caption.textContent = `Turn ${turn}: ${text.slice(0, 100)}`;
    charts?.showTurn(turn);
    [...log.tBodies[0].rows].forEach((row, index) => row.classList.toggle("chosen", index === at));
    const named = [probe, lever, answer].flat(3);
    network?.querySelectorAll("[data-name]").forEach((node) =>
      node.classList.toggle("acted", named.includes(node.dataset.name)));
  }

  if (steps.length) show(0);
  return html("div", {},
    steps.length > 0 && html("div", { class: "turn" }, slider, caption),
    truth && html("div", { class: "world" }, network && networkPanel(network, truth), charts.panel),
    steps.length > 0 && html("div", { class: "log" },
      part("Actions", "", scrolling(log, `${steps.length} actions`))));
}

const block = (role, text) => [html("b", {}, role), html("pre", {}, text)];

const memberOf = (label) => String(label).match(/^member_\d:/)?.[0].concat(" ") ?? "";

function prompts({ prompts = [], calls = [], prompt_parts: parts = [] }) {
  const items = [
    ...prompts.map((text, at) => folded(`Prompt ${at + 1}`, () => html("pre", {}, text))),
    ...calls.map((call) => folded(
      `${memberOf(call.label)}Turn ${call.turn}, ${call.purpose}: ${(call.reply?.text ?? "no reply").slice(0, 300)}`,
      () => html("div", {},
        block("system", parts[call.system]),
        call.messages.map((place, at) => block(at % 2 ? "assistant" : "user", parts[place])),
        call.reply && block("reply", call.reply.text)))),
  ];
  return items.length > 0 && part("Prompts", "", scrolling(items, `${items.length} prompts`));
}

// Each request shows only the parts that no earlier one held.
function conversation({ conversation: { parts = [], calls = [] } = {}, refused = [] }) {
  const seen = new Set();
  const items = calls.map((call, at) => {
    const fresh = call.parts.filter((place) => !seen.has(place));
    const shown = [...fresh, call.reply].filter((place) => parts[place]);
    shown.forEach((place) => seen.add(place));
    return folded(`Request ${at + 1}: ${(parts[call.reply]?.[1] ?? "no reply").slice(0, 300)}`,
      () => html("div", {}, shown.map((place) => block(...parts[place]))));
  });
  return items.length + refused.length > 0 && part("Conversation", "What is new in each request.",
    refused.map((cause) => html("pre", { class: "bad" }, `Refused: ${cause}`)),
    scrolling(items, `${items.length} requests`));
}

function thinking({ calls = [] }) {
  const items = calls.filter((call) => call.reply?.thinking).map(({ turn, purpose, reply }) =>
    folded(`Turn ${turn}, ${purpose}: ${reply.thinking.slice(0, 150)}`,
      () => html("pre", {}, reply.thinking)));
  return items.length > 0 && part("Thinking",
    "As the server reported it. It was never played.",
    scrolling(items, `${items.length} replies`));
}

function python({ python = [] }) {
  const items = python.map(({ turn, code, output }) =>
    html("div", {}, block(`Turn ${turn}: code`, code), block("output", output)));
  return items.length > 0 && part("Python", "", scrolling(items, "of it"));
}

function rowsOfFields(title, rows) {
  if (!rows?.length) return null;
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const cells = rows.map((row) => columns.map((key) => row[key]));
  return part(title, "", scrolling(table(columns, cells), `${rows.length} rows`));
}

const factList = (facts) => html("dl", { class: "facts" }, facts.map(([name, value]) =>
  html("div", {}, html("dt", {}, name.replaceAll("_", " ")), html("dd", {}, value instanceof Node ? value : asText(value)))));

const TERMS = embedded("terms");

const termList = (names) => html("p", { class: "note terms" }, names
  .filter((name) => Object.hasOwn(TERMS, name))
  .map((name) => html("span", {}, html("b", {}, name.replaceAll("_", " ")), `: ${TERMS[name]} `)));

// A theory is too long for the list of facts, and has a part of its own.
function answers({ truth, brief }, steps) {
  if (!truth?.key || truth.exam) return {};
  const given = steps.find(({ verb }) => verb === "commit")?.answer;
  const [its, right] = Array.isArray(truth.key)
    ? markedLists([given ?? []].flat(), truth.key, brief?.answer)
    : [answerText(given) || "none", answerText(truth.key)];
  return { "its answer": its, "true answer": right };
}

function trialView(record, { condition, score, title }, sameWorld) {
  const known = (values) => Object.entries(values).filter(([, value]) => value != null);
  const steps = stepsOf(record);
  const metrics = known(record.metrics);
  const facts = known({
    score,
    ending: record.terminal_reason,
    failed_member: record.failed_member,
    ...answers(record, steps),
    cost: record.cost_usd ? `$${record.cost_usd}` : null,
    tokens: record.usage?.tokens,
    "CPU seconds": record.cpu_seconds,
    "exit status": record.exit_status,
    sealed: { true: "yes", false: "no" }[record.sealed],
    actions: record.actions.length || null,
    tools: answerText(record.tools) || null,
  });
  const problems = [record.taint && `Taint: ${asText(record.taint)}`,
    record.traceback ?? record.error,
    record.replay_problem && `This trial cannot be replayed here: ${record.replay_problem}`];
  const { truth, tables = {}, image, scope, prompt_parts, conversation: _, ...stored } = record;
  return html("div", {},
    html("h2", {}, title),
    note([record.env_id, condition].filter(Boolean).join(" · ")),
    factList(facts),
    sameWorld,
    record.brief?.question && html("blockquote", {}, asText(record.brief.question)),
    problems.map((text) => text && html("pre", { class: "bad" }, text)),
    truth?.diagnosis && diagnosisView(record),
    rejectedTheories(record),
    truth?.exam && [theories(truth), examView(record)],
    scope && html("p", { class: "notice" }, scope),
    image && html("img", { class: "plot", src: image, alt: "The world at the end" }),
    turnByTurn(record, steps),
    Object.entries(tables).map(([title, rows]) => rowsOfFields(title, rows)),
    rowsOfFields("Probes", record.probes),
    metrics.length > 0 && part("Metrics", "", factList(metrics), termList(metrics.map(([name]) => name))),
    record.output && part("Output", "", scrolling(html("pre", {}, asText(record.output)), "of it")),
    python(record),
    rowsOfFields("Fits", record.fits),
    thinking(record),
    prompts(record),
    conversation(record),
    folded("The brief and the whole record", () => html("pre", {}, JSON.stringify(stored, null, 1))));
}

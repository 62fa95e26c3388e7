
// What the agent missed: a theory in words and over the true network, and the items of a list.

const SPREAD = 1.9; // arrows join molecules directly here, so they stand further apart
const MOST_LISTED = 6; // influences in a sentence; the drawing has them all
const STATUS_WORDS = { found: "found", missed: "missed", spurious: "spurious", wrong_sign: "wrong sign" };
const ROLES = {
  relay: "passes one molecule's signal on",
  junction: "joins several signals",
  feedback: "acts back on its own driver",
  memory: "sustains itself",
};

const listOf = (words) => new Intl.ListFormat("en").format(
  words.length > MOST_LISTED + 1 ? [...words.slice(0, MOST_LISTED), `${words.length - MOST_LISTED} more`] : words);
const nodeName = (name) => shortName(name).replace(/ \(posited\)$/, "*");
const withStatus = (entries, status) => entries.filter((entry) => entry.status === status);

function unseenSentence({ name, kind, status, posited, credit }) {
  if (status === "spurious") return `Its molecule ${posited} matches nothing real.`;
  const real = `the unseen ${shortName(name)}, which ${ROLES[kind] ?? `is a ${kind}`}`;
  if (status === "found") return `Its ${posited} is ${real} (credit ${credit.toFixed(2)}).`;
  return status === "missed" ? `It missed ${real}.` : `Its ${posited} does the opposite of ${real}.`;
}

function influenceSentences(influences) {
  const said = ({ cause, target, kind, sign, theory_sign: claimed }) =>
    `${nodeName(cause)} ${(sign || claimed) > 0 ? "raises" : "lowers"} ${nodeName(target)}` +
    (kind ? ` (${kind.replaceAll("_", " ")})` : "");
  const real = influences.filter(({ status }) => status !== "spurious");
  const openings = { missed: "It missed that", wrong_sign: "It has the wrong sign where", spurious: "It wrongly says that" };
  return [
    `It found ${withStatus(influences, "found").length} of the ${real.length} direct influences.`,
    ...Object.entries(openings).map(([status, opening]) => {
      const some = withStatus(influences, status);
      return some.length > 0 && `${opening} ${listOf(some.map(said))}.`;
    }),
  ];
}

function overlay({ unseen, influences: all }, molecules) {
  const influences = [...all].sort((a, b) => !!a.sign - !!b.sign); // the true ones on top
  const names = [...new Set([
    ...molecules.filter(({ hidden }) => !hidden).map(({ name }) => name),
    ...unseen.map(({ name }) => name)])];
  const links = influences.map(({ cause, target }) => ({ from: names.indexOf(cause), to: names.indexOf(target) }));
  const points = layOut(names.length, links)
    .map((point) => point.map((value) => MARGIN + (value - MARGIN) * SPREAD));
  const edges = influences.map(({ cause, target, status, sign, theory_sign: claimed }, at) => {
    const [[x1, y1], [x2, y2]] = [points[links[at].from], points[links[at].to]];
    // Each bends to its right, so that two molecules which act on each other show both arrows.
    const bend = [(x1 + x2) / 2 - (y2 - y1) * 0.16, (y1 + y2) / 2 + (x2 - x1) * 0.16];
    const [start, end] = [[x1, y1, 18], [x2, y2, 22]].map(([x, y, gap]) => {
      const share = gap / Math.hypot(bend[0] - x, bend[1] - y);
      return [x + (bend[0] - x) * share, y + (bend[1] - y) * share];
    });
    const angle = (Math.atan2(y2 - bend[1], x2 - bend[0]) * 180) / Math.PI;
    const raises = (sign || claimed) > 0;
    return svg("g", { class: `influence ${status} ${raises ? "raises" : "lowers"}`, "data-pair": `${cause} ${target}` },
      svg("title", {}, `${nodeName(cause)} on ${nodeName(target)}: ${STATUS_WORDS[status]}`),
      svg("path", { class: "shaft", d: `M${start}Q${bend} ${end}` }),
      svg("path", { d: raises ? "M3,0L-6,4V-4z" : "M0,-6V6", transform: `translate(${end}) rotate(${angle})` }));
  });
  const nodes = names.map((name, at) => svg("g",
    { class: `molecule ${unseen.find((each) => each.name === name)?.status ?? ""}`, transform: `translate(${points[at]})` },
    svg("title", {}, name), svg("circle", { r: 17 }), svg("text", { class: "name" }, nodeName(name).slice(-6))));
  return drawing("overlay", points, edges, nodes);
}

function diagnosisView({ truth: { diagnosis, molecules, theory }, metrics }) {
  const { unseen, influences, errors, worst_predicted: worst } = diagnosis;
  const sentences = [
    theory === null && "No theory was committed, so everything is missed.",
    metrics.prediction != null &&
      `Prediction is ${metrics.prediction.toFixed(2)}, and mechanism ${metrics.mechanism.toFixed(2)}.`,
    ...unseen.map(unseenSentence),
    ...influenceSentences(influences),
    worst && `It predicts ${worst} worst, off by a factor of ${short(Math.exp(errors[worst]))} on average.`,
  ];
  const key = Object.entries(STATUS_WORDS).map(([status, words]) => html("span", { class: status },
    svg("svg", { width: 26, height: 8 }, svg("path", { class: "shaft", d: "M0,4H26" })), ` ${words} `));
  return html("div", { class: "world diagnosis" },
    html("div", {}, part("What it found and missed", "",
      html("ul", { class: "findings" }, sentences.filter(Boolean).map((words) => html("li", {}, words))))),
    html("div", {}, part("The theory over the true network",
      "An arrow raises its target, and a bar lowers it. A # marks an unseen molecule, and a * one that only the theory has.",
      html("p", { class: "key" }, key), html("div", { class: "sideways" }, overlay(diagnosis, molecules)))));
}

// Each theory that the lab refused, whole, with the line that it names marked.
function rejectedTheories({ actions, outcomes = [], truth }) {
  const refused = actions.map((action, at) => ({ text: [action?.answer ?? []].flat().map(asText).join("\n"), ...outcomes[at] }))
    .filter(({ text, accepted }) => text && accepted === false);
  return truth?.exam && refused.map(({ text, turn, reason }) => {
    const fault = Number(reason.match(/\bline (\d+)/)?.[1]);
    const lines = text.split(/\r\n?|\n|\\n(?!u\b)/).map((line, at) => html("li", { class: at + 1 === fault && "fault" },
      line, at + 1 === fault && html("b", {}, reason)));
    return part(`A theory rejected on turn ${turn}`, reason, html("ol", { class: "listing" }, lines));
  });
}

// A list answer and the true one, each with the items marked that the other lacks.
function markedLists(given, key, terms) {
  const counted = given.filter((item) => terms?.kind !== "path" || terms.candidates.includes(item));
  const faultOf = (item) => {
    if (!counted.includes(item)) return "";
    if (!key.includes(item)) return "extra";
    return terms?.kind === "path" && key[counted.indexOf(item)] !== item ? "misplaced" : "";
  };
  const marked = (items, fault) => html("span", {}, items.map((item, at) => [at > 0 && ", ",
    fault(item) ? html("mark", { class: fault(item) }, `${asText(item)} (${fault(item)})`) : asText(item)]));
  return [given.length ? marked(given, faultOf) : "none", marked(key, (item) => !given.includes(item) && "missed")];
}

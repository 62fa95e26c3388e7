
// A theory beside the truth, and what it predicted for each experiment of the exam.

const EXAM_HEIGHT = 120;
const OVERSHOOT = Math.log(4); // how far past the true levels a chart follows a prediction

// Hues are evenly spaced, and neighbours differ in lightness too.
const colourOf = (at, count) => `oklch(${at % 2 ? 0.68 : 0.48} 0.16 ${(240 + (360 * at) / count) % 360})`;

// Multiples of rest between two logs: the fewest round ones that make a scale of three marks.
function factorsBetween(low, high) {
  const decades = (...steps) => [0.01, 0.1, 1, 10, 100, 1000].flatMap((power) => steps.map((step) => step * power));
  const scales = [decades(1), decades(1, 3), decades(1, 2, 5), [0.5, 0.7, 1, 1.4, 2], [0.8, 0.9, 1, 1.1, 1.2], [0.96, 1, 1.04]]
    .map((factors) => factors.filter((factor) => Math.log(factor) >= low && Math.log(factor) <= high));
  return scales.find((factors) => factors.length >= 3) ?? [Math.exp(low), Math.exp(high)];
}

function theories({ theory, key, molecules }) {
  const listing = (text) => scrolling(html("pre", {}, text), `${text.split("\n").length} lines`);
  const unseen = molecules.filter(({ hidden }) => hidden).map(({ name }) => `${name} (${shortName(name)})`);
  return html("div", { class: "world theories" },
    html("div", {}, part("The agent's theory", theory === null ? "None was committed." : "As it was committed.",
      theory !== null && listing(theory))),
    html("div", {}, part("The true theory",
      unseen.length ? `Unseen by the agent: ${unseen.join(", ")}.` : "The agent saw every molecule.",
      key === null ? note("It is left out, since this run's laws are private.") : listing(key))));
}

function protocolText({ set, hold, feed, interventions = [] }) {
  const each = (levels, words) => Object.entries(levels).map(([name, level]) => `${name} ${words} ${short(level)}`);
  const later = interventions.map(({ turn, molecule, value, mode }) =>
    `turn ${turn}: ${mode} ${molecule}${mode === "release" ? "" : ` ${short(value)}`}`);
  return [...each(set, "set to"), ...each(hold, "kept at"), ...each(feed, "at a rate of"), ...later].join(", ");
}

// The scale is the one that the exam scores on: the logarithm of level plus floor.
function experimentChart(experiment, seen, committed) {
  const doses = { ...experiment.set, ...experiment.hold }; // a course starts just before them
  const scaled = (series, { name, rest, floor }) => pointsOf(series)
    .map(([turn, level]) => [turn, turn === 0 ? (doses[name] ?? level) : level])
    .map(([turn, level]) => [turn, Math.log((Math.max(level, 0) + floor) / (rest + floor))]);
  const [truths, guesses] = [experiment.true, experiment.predicted ?? {}]
    .map((course) => seen.map((molecule) => scaled(course[molecule.name], molecule)));
  const extent = (curves) => [Math.min, Math.max].map((end) => end(0, ...curves.flat().map(([, v]) => v)));
  const [[trueLow, trueHigh], [guessLow, guessHigh]] = [truths, guesses].map(extent);
  const low = Math.min(trueLow, Math.max(guessLow, trueLow - OVERSHOOT)) - 0.05;
  const high = Math.max(trueHigh, Math.min(guessHigh, trueHigh + OVERSHOOT)) + 0.05;
  const last = experiment.true[seen[0].name].length - 1;
  const { across, tick, curve, draw } = frame(last, low, high, EXAM_HEIGHT);
  const curves = (kind, all) => all.map((points, at) => points.length > 0 &&
    curve({ class: kind, stroke: seen[at].colour, "data-name": seen[at].name }, points));
  return html("figure", { class: "chart" },
    html("figcaption", {},
      html("b", { class: "skill" }, `skill ${experiment.skill.toFixed(2)}`),
      html("b", {}, experiment.kind), `: ${protocolText(experiment)}`,
      committed && !experiment.predicted &&
        html("span", { class: "bad" }, ". The theory could not be integrated.")),
    draw(
      factorsBetween(low, high).map((factor) =>
        [across("axis", Math.log(factor)), tick(Math.log(factor), factor === 1 ? "rest" : `×${short(factor)}`)]),
      curves("true", truths),
      curves("predicted", guesses)));
}

function examView({ truth }) {
  const seen = truth.molecules.filter(({ hidden }) => !hidden).sort(byName).map((molecule, at, all) =>
    ({ ...molecule, rest: truth.levels[molecule.name][0], colour: colourOf(at, all.length) }));
  const charts = html("div", { class: "exam" },
    truth.exam.map((experiment) => experimentChart(experiment, seen, truth.theory !== null)));
  const buttons = seen.map(({ name, colour }) => html("button",
    { name, "aria-pressed": "false", onclick: (event) => single(event.currentTarget) },
    html("span", { class: "swatch", style: `background: ${colour}` }), name));

  function single(button) {
    const name = button.getAttribute("aria-pressed") === "true" ? null : button.name;
    buttons.forEach((each) => each.setAttribute("aria-pressed", each.name === name));
    charts.querySelectorAll("[data-name]").forEach((line) =>
      line.classList.toggle("faded", name !== null && line.dataset.name !== name));
  }

  return part("The exam",
    "Secret experiments, each from rest. Wide, pale lines are true levels and dashed ones the theory's, " +
    "as multiples of rest on a log scale. Skill is 0 if the theory errs as much as letting each " +
    "molecule relax by itself, and 1 if it errs a tenth as much. " +
    `${truth.diagnosis ? "Prediction" : "The score"} is the mean skill. ` +
    "Press a molecule to see it alone.",
    html("div", { class: "picks" }, buttons), charts);
}

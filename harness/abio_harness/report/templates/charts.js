
// One small chart for each molecule: its true level, the agent's readings and its actions.

const CHART_HEIGHT = 64;
const LONG_EPISODE = 30; // turns, past which a chart takes a whole row

// Axes for turns 0 to `last`. Widths are percentages, so text keeps its size on any screen.
function frame(last, low, high, height) {
  const share = (turn) => (100 * turn) / last;
  const x = (turn) => `${share(turn)}%`;
  const y = (value) => ((high - value) / (high - low)) * height;
  const across = (kind, value) => svg("line", { class: kind, x2: "100%", y1: y(value), y2: y(value) });
  const upright = (kind, turn) => svg("line", { class: kind, x1: x(turn), x2: x(turn), y2: height });
  const label = (at, words) => svg("text", { ...at, "text-anchor": "end" }, words);
  const stretched = { viewBox: `0 -2 100 ${height + 4}`, y: -2, height: height + 4, preserveAspectRatio: "none" };
  return {
    x, y, across, upright,
    tick: (value, words) => label({ x: -5, y: y(value) + 4 }, words),
    curve: (attributes, points) => svg("svg", stretched, svg("polyline", {
      ...attributes, points: points.map(([turn, value]) => [share(turn), y(value)]).join(" "),
    })),
    draw: (...content) => svg("svg", { class: "frame", height },
      across("axis", low), upright("axis", 0), label({ x: "100%", y: height + 18 }, `turn ${last}`), content),
  };
}

// What is not a finite number comes as text or null.
const pointsOf = (series = []) => [...series.entries()].filter(([, value]) => typeof value === "number");

const takesSample = (step, truth) => truth?.samples.length > 0 && step.lever === "sample";

// The agent sees the turns within a Wait only in the Text view, or on a task with samples.
function turnsRead({ truth, env_id: id }, steps) {
  const lastRead = Math.max(0, ...Object.values(truth.readings).map((series) => series.length - 1));
  if (truth.samples.length || id.includes("-Text-")) return new Set(truth.turns.slice(0, lastRead + 1));
  return new Set([...steps.map(({ turn }) => turn), lastRead]);
}

function levelChart(molecule, truth, steps, read) {
  const { name } = molecule;
  const last = Math.max(1, truth.turns.at(-1));
  const spans = truth.samples.length ? truth.samples : [[0, last]];
  const doses = new Map(steps.filter(({ lever }) => lever === name).map((s) => [s.turn, s.applied]));
  const levels = pointsOf(truth.levels[name])
    .flatMap(([turn, value]) => [[turn, value], ...(doses.has(turn) ? [[turn, doses.get(turn)]] : [])]);
  const lines = spans.map(([from, to]) => levels.filter(([turn]) => turn >= from && turn <= to));
  const readings = pointsOf(truth.readings[name]).filter(([turn]) => read.has(turn));
  const bounds = ["goal", "limit"].filter((bound) => molecule[bound]);
  const values = [...lines.flat(), ...readings].map(([, value]) => value)
    .concat(bounds.map((bound) => molecule[bound]));
  const [low, high] = [Math.min(0, ...values), Math.max(...values, 1e-12)];
  const { x, y, across, upright, tick, curve, draw } = frame(last, low, high, CHART_HEIGHT);
  const dot = (kind, turn, value, r, words) => svg("circle",
    { class: kind, cx: x(turn), cy: y(value), r }, svg("title", {}, `turn ${turn}: ${words ?? value}`));
  const cursor = upright("cursor", 0);
  const remarks = [molecule.hidden && "hidden", molecule.role?.replaceAll("_", " ")].filter(Boolean);
  const chart = html("figure", { class: molecule.hidden ? "chart unseen" : "chart", "data-name": name },
    html("figcaption", {}, html("b", {}, shortName(name)), ` ${remarks.join(", ")}`),
    draw(
      unwatched(truth, Math.max(...read)).map(([from, to]) =>
        svg("rect", { class: "unwatched", x: x(from), width: x(to - from), height: CHART_HEIGHT })),
      tick(high, short(high)),
      tick(low, short(low)),
      truth.samples.slice(1).map(([from]) => upright("fresh", from)),
      cursor,
      bounds.map((bound) => across(bound, molecule[bound])),
      steps.filter((step) => step.lever && !(step.lever in truth.levels) && !takesSample(step, truth))
        .map(({ turn }) => upright("rate-set", turn)),
      lines.map((points) => curve({ class: "level" }, points)),
      readings.map(([turn, value]) => (molecule.floor && value === 0
        ? dot("reading below", turn, 0, 2.2, `below the floor of ${molecule.floor}`)
        : dot("reading", turn, value, 2.2))),
      truth.measures.filter(({ probe, value }) => probe === name && typeof value === "number")
        .map(({ turn, value }) => dot("measured", turn, value, 4.5)),
      [...doses.keys()].map((turn) => svg("svg", { class: "pin", x: x(turn), y: CHART_HEIGHT },
        svg("path", { class: "pulled", d: "M0,0l4,7h-8z" })))));
  return { chart, showTurn: (turn) => ["x1", "x2"].forEach((end) => cursor.setAttribute(end, x(turn))) };
}

// Spans of turns with no sample to read, or after the agent had stopped.
function unwatched({ samples, turns }, lastRead) {
  const gaps = samples.length
    ? samples.map(([, to], at) => [to, samples[at + 1]?.[0] ?? turns.at(-1)])
    : [[lastRead, turns.at(-1)]];
  return gaps.filter(([from, to]) => from < to);
}

const MARKS = {
  measured: "A green ring is what a Measure returned, one turn after it was asked for.",
  pulled: "An orange arrow is where this level was set.",
  "rate-set": "An orange line is where a rate was set.",
  goal: "Dotted green is the goal.",
  limit: "Dotted red is the limit.",
  below: "A hollow dot read 0, being below the detection floor.",
  fresh: "A grey line is a fresh sample, at rest.",
};

function levelCharts(record, steps) {
  const { truth } = record;
  const read = turnsRead(record, steps);
  const charts = [...truth.molecules]
    .sort((a, b) => !a.role - !b.role || byName(a, b))
    .map((molecule) => levelChart(molecule, truth, steps, read));
  const grid = html("div", { class: truth.turns.length > LONG_EPISODE ? "charts long" : "charts" },
    charts.map(({ chart }) => chart));
  const shaded = truth.samples.length
    ? "Where it is shaded, the sample was spent or being replaced."
    : "Where it is shaded, the agent had stopped and the world ran on.";
  const words = Object.entries({ ...MARKS, unwatched: shaded })
    .filter(([mark]) => grid.querySelector(`.${mark}`)).map(([, meaning]) => meaning);
  return {
    panel: html("div", {}, part("True levels against readings",
      ["Lines are true levels, and dots what the agent read.", ...words].join(" "), grid)),
    showTurn: (turn) => charts.forEach(({ showTurn }) => showTurn(turn)),
  };
}

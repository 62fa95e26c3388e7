
// One small chart for each molecule: its true level, the agent's readings and its actions.

const CHART = { width: 170, height: 104, left: 36, right: 6, top: 22, bottom: 21 };

function levelChart(molecule, truth, steps) {
  const { width, height, left, right, top, bottom } = CHART;
  const series = (byName) => (byName[molecule.name] ?? [])
    .map((value, at) => [truth.turns[at], value])
    .filter(([, value]) => typeof value === "number");
  const [levels, readings] = [series(truth.levels), series(truth.readings)];
  const bounds = ["goal", "limit"].filter((bound) => molecule[bound]);
  const values = [...levels, ...readings].map(([, value]) => value)
    .concat(bounds.map((bound) => molecule[bound]));
  const [low, high] = [Math.min(0, ...values), Math.max(...values, 1e-12)];
  const last = Math.max(1, truth.turns.at(-1));
  const x = (turn) => left + (turn / last) * (width - left - right);
  const y = (value) => top + ((high - value) / (high - low)) * (height - top - bottom);
  const floor = height - bottom;
  const marks = steps
    .filter(({ action, accepted }) => accepted && [action.probe, action.lever].includes(molecule.name))
    .map(({ action, turn }) => svg("path", {
      class: action.verb === "measure" ? "measured" : "pulled",
      d: `M${x(turn)},${floor - 1}l4,8h-8z`,
    }));
  const rateChanges = steps
    .filter(({ action, accepted }) => accepted && action.lever && !(action.lever in truth.levels))
    .map(({ turn }) => svg("path", { class: "rate-set", d: `M${x(turn)},${top}V${floor}` }));
  const note = [molecule.hidden && "hidden", molecule.role].filter(Boolean).join(", ");
  const text = (at, anchor, words) => svg("text", { x: at[0], y: at[1], "text-anchor": anchor }, words);
  const cursor = svg("line", { class: "cursor", y1: top, y2: floor });
  const chart = svg("svg", { viewBox: `0 0 ${width} ${height}`, class: molecule.hidden ? "unseen" : "" },
    text([2, 12], "start", [svg("tspan", { class: "name" }, shortName(molecule.name)), ` ${note}`]),
    svg("path", { class: "axis", fill: "none", d: `M${left},${top}V${floor}H${width - right}` }),
    text([left - 4, top + 4], "end", short(high)),
    text([left - 4, floor], "end", short(low)),
    text([width - right, height - 2], "end", `turn ${last}`),
    cursor,
    bounds.map((bound) => svg("path", {
      class: bound, d: `M${left},${y(molecule[bound])}H${width - right}`,
    })),
    svg("polyline", { class: "level", points: levels.map(([t, v]) => `${x(t)},${y(v)}`).join(" ") }),
    readings.map(([t, v]) => svg("circle", { class: "reading", cx: x(t), cy: y(v), r: 2.4 })),
    rateChanges,
    marks);
  return { chart, showTurn: (turn) => cursor.setAttribute("transform", `translate(${x(turn)})`) };
}


// The true network: molecules as circles, reactions as boxes.

const LINK = 70; // pixels between neighbours
const MARGIN = 36;
const WIDEN = 1.1; // its panel is wider than it is tall
const CLEARANCE = 0.8; // between any two nodes, in links
const SMALLEST = 0.85; // scale at which it is drawn

function hopsBetween(count, links) {
  const neighbours = Array.from({ length: count }, () => []);
  for (const { from, to } of links) {
    neighbours[from].push(to);
    neighbours[to].push(from);
  }
  return neighbours.map((_, start) => {
    const hops = new Map([[start, 0]]);
    for (const [node, far] of hops) {
      for (const next of neighbours[node]) if (!hops.has(next)) hops.set(next, far + 1);
    }
    return hops;
  });
}

function separate(points) {
  for (let round = 0; round < 20; round++) {
    points.forEach((a, i) => points.slice(0, i).forEach((b) => pull(a, b, CLEARANCE, 1, true)));
  }
}

// Move two points a share of the way to being `wanted` apart.
function pull(a, b, wanted, share, onlyApart) {
  const [dx, dy] = [a[0] - b[0], a[1] - b[1]];
  const apart = Math.hypot(dx, dy) || 1e-6;
  if (onlyApart && apart > wanted) return;
  const step = (share * (apart - wanted)) / apart / 2;
  a[0] -= step * dx; a[1] -= step * dy; b[0] += step * dx; b[1] += step * dy;
}

// Stress minimisation: pull each pair towards its distance in the graph, ever more gently.
// Pairs that are not connected only push, which keeps the picture compact.
function layOut(count, links) {
  const hops = hopsBetween(count, links);
  const spiral = (at) => [Math.sqrt(at) * Math.cos(at * 2.4), Math.sqrt(at) * Math.sin(at * 2.4)];
  const points = hops.map((_, at) => spiral(at));
  for (let pace = 40; pace > 0.02; pace *= count > 200 ? 0.8 : 0.96) {
    points.forEach((a, i) => points.slice(0, i).forEach((b, j) => {
      const wanted = (hops[i].get(j) ?? 1.5) ** 0.78; // under 1, so that long chains curl
      pull(a, b, wanted, Math.min(1, pace / wanted ** 2), !hops[i].has(j));
    }));
  }
  const turned = (angle) => points.map(([x, y]) =>
    [x * Math.cos(angle) - y * Math.sin(angle), x * Math.sin(angle) + y * Math.cos(angle)]);
  const height = (all) => Math.max(...all.map((p) => p[1])) - Math.min(...all.map((p) => p[1]));
  const [flattest] = Array.from({ length: 24 }, (_, at) => turned((at * Math.PI) / 24))
    .sort((a, b) => height(a) - height(b));
  flattest.forEach((point) => (point[0] *= WIDEN));
  separate(flattest);
  const corner = [0, 1].map((axis) => Math.min(...flattest.map((point) => point[axis])));
  return flattest.map((point) => point.map((value, axis) => MARGIN + (value - corner[axis]) * LINK));
}

// What the agent never had a name for keeps its structural id, which is too long for a node.
const shortName = (name) => name.replace(/^(s|r)(?:pecies|eaction)_/, "$1#");

// How a reaction stands to what the agent was told. Null if the world does not use it at all.
function standing({ reactants, products, rate, model_rate: told, hidden, lever }) {
  if (reactants.length + products.length === 0) return null;
  if (rate === undefined) return "real"; // a line of a true theory, of which nothing is told
  if (rate) return hidden ? "unseen" : "real";
  if (told) return "false";
  return lever || !hidden ? "idle" : null;
}

const STYLES = {
  unseen: "Dashed purple is hidden from the agent.",
  false: "A struck-out reaction is in the agent's model, but is not real.",
  idle: "A grey reaction has a rate of 0 at the start.",
  modifier: "A dotted green arrow changes a rate.",
  key: "Orange is the answer.",
};

// Where the agent's model is wrong or unsure, in words.
function departures(truth) {
  const reactions = [...truth.reactions].sort(byName);
  const faults = reactions
    .filter(({ rate, model_rate: told }) => rate && told && rate !== told)
    .map(({ name, rate, model_rate: told }) =>
      `${name} has a rate constant of ${short(rate, 4)}, where the model says ${short(told, 4)}.`);
  const listed = (words, some) =>
    some.length > 0 && `${words}: ${some.map(({ name }) => name).join(", ")}.`;
  return [
    ...faults,
    listed("Suspected and real", reactions.filter(({ rate, prior }) => rate && prior > 0 && prior < 1)),
    listed("Not real", reactions.filter((reaction) => standing(reaction) === "false")),
  ].filter(Boolean);
}

function networkView(truth) {
  const reactions = truth.reactions.filter(standing);
  if (!reactions.length) return null;
  const nodes = [...truth.molecules, ...reactions];
  const place = new Map(nodes.map((node, at) => [node.name, at]));
  const links = reactions.flatMap((reaction) => [
    ...reaction.reactants.map((molecule) => [molecule, reaction.name, ""]),
    ...reaction.products.map((molecule) => [reaction.name, molecule, ""]),
    ...reaction.modifiers.map((molecule) => [molecule, reaction.name, "modifier"]),
  ].map(([from, to, kind]) =>
    ({ from: place.get(from), to: place.get(to), style: `${standing(reaction)} ${kind}` })));
  const points = layOut(nodes.length, links);
  const inKey = new Set([truth.key].flat(3));
  const edges = links.map(({ from, to, style }) => {
    const [[x1, y1], [x2, y2]] = [points[from], points[to]];
    const length = Math.hypot(x2 - x1, y2 - y1);
    const [start, end] = [from, to].map((at) => (isDot(nodes[at]) ? 7 : 19) / length);
    const along = (share) => [x1 + (x2 - x1) * share, y1 + (y2 - y1) * share];
    const d = `M${along(start)}L${along(1 - end)}`;
    return svg("path", { class: `edge ${style}`, d, "marker-end": "url(#arrow)" });
  });
  const shapes = nodes.map((node, at) => nodeView(node, points[at], inKey.has(node.name)));
  const arrow = { id: "arrow", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" };
  return drawing("network", points,
    svg("marker", arrow, svg("path", { d: "M0,0L6,3L0,6z", fill: "#8b989f" })), edges, shapes);
}

// It shrinks only while its text can be read, and then scrolls.
function drawing(kind, points, ...content) {
  const [width, height] = [0, 1].map((axis) => Math.max(...points.map((p) => p[axis])) + MARGIN);
  const style = `min-width: ${SMALLEST * width}px`;
  return svg("svg", { class: kind, viewBox: `0 0 ${width} ${height}`, width, style }, content);
}

// A theory's reactions have no names.
const isDot = (node) => node.reactants && node.rate === undefined;

function nodeView(node, point, inKey) {
  const kind = node.reactants ? standing(node) : node.hidden ? "unseen" : "";
  const [width, height] = isDot(node) ? [9, 9] : [34, 18];
  return svg("g", {
    class: `${kind} ${inKey ? "key" : ""}`, transform: `translate(${point})`, "data-name": node.name,
  },
    svg("title", {}, Object.entries(node).map(([k, v]) => `${k}: ${asText(v)}`).join("\n")),
    node.reactants
      ? svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 3 })
      : svg("circle", { r: 17 }),
    !isDot(node) && svg("text", { class: node.reactants ? "" : "name" }, shortName(node.name)),
    node.role && svg("text", { class: "role", y: node.reactants ? 18 : 26 },
      node.role.replaceAll("_", " ")));
}

function networkPanel(network, truth) {
  const styles = Object.keys(STYLES).filter((style) => network.querySelector(`.${style}`));
  const words = ["Circles are molecules, and boxes reactions.", ...styles.map((style) => STYLES[style])];
  const found = departures(truth);
  // A network that would have to shrink too far takes a row of its own.
  return html("div", { style: `flex-basis: ${SMALLEST * network.getAttribute("width")}px` },
    part("The true network", `${words.join(" ")} This turn's action glows.`,
      found.length > 0 && html("p", { class: "departures" }, found.join(" ")),
      html("div", { class: "sideways" }, network)));
}

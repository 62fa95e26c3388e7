
// The true network: molecules as circles, reactions as boxes.

const LINK = 70; // pixels between neighbours
const MARGIN = 36;
const WIDEN = 1.1; // its panel is wider than it is tall
const CLEARANCE = 0.8; // between any two nodes, in links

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

function networkView(truth) {
  // A world is padded to its task's size with reactions that touch nothing.
  const real = truth.reactions.filter(({ reactants, products }) => reactants.length + products.length);
  const nodes = [...truth.molecules, ...real];
  const place = new Map(nodes.map((node, at) => [node.name, at]));
  const links = real.flatMap(({ name, hidden, reactants, products, modifiers }) => [
    ...reactants.map((molecule) => [molecule, name, ""]),
    ...products.map((molecule) => [name, molecule, ""]),
    ...modifiers.map((molecule) => [molecule, name, "modifier"]),
  ].map(([from, to, kind]) =>
    ({ from: place.get(from), to: place.get(to), style: kind || (hidden ? "unseen" : "") })));
  const points = layOut(nodes.length, links);
  const inKey = new Set([truth.key].flat(3));
  const edges = links.map(({ from, to, style }) => {
    const [[x1, y1], [x2, y2]] = [points[from], points[to]];
    const inset = 19 / Math.hypot(x2 - x1, y2 - y1);
    const [dx, dy] = [(x2 - x1) * inset, (y2 - y1) * inset];
    const d = `M${x1 + dx},${y1 + dy}L${x2 - dx},${y2 - dy}`;
    return svg("path", { class: `edge ${style}`, d, "marker-end": "url(#arrow)" });
  });
  const shapes = nodes.map((node, at) => svg("g", {
    class: `${node.hidden ? "unseen" : ""} ${inKey.has(node.name) ? "key" : ""}`,
    transform: `translate(${points[at]})`,
    "data-name": node.name,
  },
    svg("title", {}, Object.entries(node).map(([k, v]) => `${k}: ${asText(v)}`).join("\n")),
    node.reactants
      ? svg("rect", { x: -16, y: -9, width: 32, height: 18, rx: 3 })
      : svg("circle", { r: 17 }),
    svg("text", { class: node.reactants ? "" : "name" }, shortName(node.name)),
    node.role && svg("text", { class: "role", y: node.reactants ? 18 : 26 }, node.role)));
  const [width, height] = [0, 1].map((axis) => Math.max(...points.map((p) => p[axis])) + MARGIN);
  const arrow = { id: "arrow", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" };
  return svg("svg", { class: "network", viewBox: `0 0 ${width} ${height}`, width },
    svg("marker", arrow, svg("path", { d: "M0,0L6,3L0,6z", fill: "#8b989f" })), edges, shapes);
}

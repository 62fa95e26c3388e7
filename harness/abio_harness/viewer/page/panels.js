"use strict";
// What stands around the map: the inspector's panels, the list of artifacts, the chart and the feed.

const bars = (levels) => Object.entries(levels).map(([name, level]) =>
  html("div", { class: "bar" },
    html("span", {}, words(name)),
    svg("svg", {}, svg("rect", { width: `${100 * level}%`, height: 6, fill: SERVICE_COLORS[name] ?? IDLE })),
    html("span", {}, level.toFixed(2))));

const byPerformance = (artifacts) => artifacts.toSorted((a, b) => b.performance - a.performance);

function artifactList(artifacts, chosenName) {
  if (!artifacts.length) return html("p", {}, "No artifact is standing.");
  const rows = byPerformance(artifacts).map((artifact) => {
    const { id, performance, health, builder, tick, program } = artifact;
    const service = bestService(artifact);
    const best = service ? key("⬢", SERVICE_COLORS[service], words(service)) : key("⬢", IDLE, "none");
    const made = [link(builder), String(tick), recipe(artifact.recipe), programLink(program.id)];
    return { name: id, cells: [link(id), performance.toFixed(2), best, health.toFixed(2), ...made] };
  });
  const columns = ["artifact", "performance", "best service", "health", "builder", "tick", "recipe", "program"];
  return listing(columns, rows, chosenName);
}

function artifactPanel(artifact, programs) {
  const { program, at, tick, builder, finder, programmer, health, storage, reserve } = artifact;
  return [
    programSummary(programs.find(({ id }) => id === program.id) ?? program),
    heading("sustained services", `performance ${artifact.performance.toFixed(2)}`),
    bars(artifact.sustained),
    facts({
      built: html("span", {}, "by ", link(builder), ` at tick ${tick}`), recipe: recipe(artifact.recipe),
      tested_by: link(finder), programmed_by: link(programmer), at, health, storage, reserve, ...artifact.prose,
    }),
    heading("material"),
    bars(artifact.properties),
  ];
}

function agentPanel({ at, alive, energy, pack, donated, last }, { research, queue, error, idle }) {
  const tried = last.op + (last.accepted ? "" : `, refused: ${last.reason}`);
  return facts({
    at, alive, energy, pack, donated, last_action: idle ? `wait, since ${idle}` : tried,
    failed_decision: error, ...research, queue: queue.map(prose).join("\n"),
  });
}

function possessedPanel({ view, number, ground, manual, ...recalled }) {
  const { you, tick, ticks, outcomes, draft, way_to_workspace, best_known = {}, ...seen } = view;
  const way = way_to_workspace?.map((leg) => leg.join(" "));
  const best = Object.entries(best_known).map(([trait, known]) => ({ trait, ...known }));
  return [
    facts({ draft: draft && [draft], way_to_workspace: way, ...seen, best, ...recalled }),
    heading("manual"),
    html("p", {}, manual),
  ];
}

function chart({ series, disturbances, world, ticks }, { width, height }) {
  const x = (tick) => 24 + ((width - 24) * tick) / ticks;
  const y = (level) => 4 + (height - 20) * (1 - level);
  const label = (left, top, text) => svg("text", { x: left, y: top, "text-anchor": "end" }, text);
  const roomy = disturbances.length < 2 || x(disturbances[1][0]) - x(disturbances[0][0]) > 50;
  return [
    [0, 0.5, 1].map((level) => [
      svg("line", { x1: x(0), x2: x(ticks), y1: y(level), y2: y(level) }),
      label(18, y(level) + 3, String(level)),
    ]),
    disturbances.map(([tick, name]) => [
      svg("line", { x1: x(tick), x2: x(tick), y1: y(1), y2: height, "stroke-dasharray": "2 3" }),
      roomy && label(x(tick) - 3, height - 2, words(name)),
    ]),
    Object.keys(world.services).map((name, at) => svg("polyline", {
      points: series.map((row) => `${x(row[0])},${y(row[at + 1])}`).join(" "),
      stroke: SERVICE_COLORS[name],
    })),
  ];
}

function eventLine({ tick, event, agent, to, record, artifact, program, parent, ...rest }) {
  const { degradation, quality, ...traits } = record?.properties ?? {};
  const finding = quality !== undefined && highest(traits);
  const said = [...Object.values(rest), record?.service, to && `to ${to}`];
  if (finding) said.push(`${finding[0]} ${finding[1].toFixed(2)}`);
  const parts = [link(artifact), ...said.map(prose), program && programLink(program)].filter(Boolean);
  return html("li", { class: event },
    html("time", {}, String(tick)), agent && [link(agent), " "], html("b", {}, words(event)),
    parts.map((part, at) => [at ? " · " : " ", part]), record?.text && [" ", html("q", {}, record.text)]);
}

"use strict";
// Programs: their family tree, and what each changed and how it did.

const programLink = (id) => link(id, id.slice(0, 16));
const change = (line) => html(line.startsWith("+") ? "ins" : "del", {}, line);

// "Performance" on the page is always an artifact's, now. An installation's is its "run average".
// A program's best is its best run average, or in a world without histories, its best artifact.
const bestTitle = (programs) => (programs.some(({ history }) => history.length) ? "best run average" : "best performance");

function bestPerformance({ id, history = [] }, artifacts) {
  const runs = history.length ? history : artifacts.filter(({ program }) => program.id === id);
  return runs.length ? Math.max(...runs.map(({ performance }) => performance)).toFixed(2) : "";
}

// Each program after its parent, with the lines that join them drawn as text.
function familyOrder(programs) {
  const known = new Set(programs.map(({ id }) => id));
  const children = Map.groupBy(programs, ({ parent }) => (known.has(parent) ? parent : null));
  const order = [];
  function descend(program, branch, indent) {
    order.push({ program, branch });
    const forks = children.get(program.id) ?? [];
    for (const child of forks) {
      const last = child === forks.at(-1);
      descend(child, indent + (last ? "└" : "├"), indent + (last ? " " : "│"));
    }
  }
  for (const root of children.get(null) ?? []) descend(root, "", "");
  return order;
}

function familyTree({ programs, world }, chosenName) {
  if (!programs.length) return html("p", {}, "No program has been installed.");
  const running = Map.groupBy(world.artifacts, ({ program }) => program.id);
  const rows = familyOrder(programs).map(({ program, branch }) => ({
    name: program.id,
    cells: [
      [html("span", { class: "branch" }, branch), programLink(program.id)], link(program.author),
      String(program.tick), String(running.get(program.id)?.length ?? 0),
      bestPerformance(program, world.artifacts), program.diff.map(change),
    ],
  }));
  const columns = ["program, under its parent", "author", "tick", "artifacts", bestTitle(programs), "difference from the parent"];
  return listing(columns, rows, chosenName);
}

// A program that nobody wrote, such as the one that a new artifact runs, has no author or parent.
function programSummary({ id, instructions, author, tick, parent, diff = [] }) {
  return [
    heading("program", link(id)),
    html("pre", { class: "code" }, instructions.join("\n")),
    facts({
      author: author ? html("span", {}, link(author), ` at tick ${tick}`) : "nobody: it is the default",
      parent: parent ? programLink(parent) : "none",
    }),
    diff.length > 0 && [heading("difference from the parent"), html("pre", { class: "diff" }, diff.map(change))],
  ];
}

function programPanel(program, { programs, world }) {
  const forks = programs.filter(({ parent }) => parent === program.id);
  const installations = (program.history ?? []).map(({ artifact, installed_by, start, end, performance }) => ({
    cells: [link(artifact), link(installed_by), `${start} to ${end ?? "now"}`, performance.toFixed(2)],
  }));
  const forkRows = forks.map((fork) => ({
    cells: [programLink(fork.id), link(fork.author), bestPerformance(fork, world.artifacts)],
  }));
  return [
    programSummary(program),
    forks.length > 0 && [heading("forks"), listing(["program", "author", bestTitle(programs)], forkRows)],
    installations.length > 0 && [heading("history"), listing(["artifact", "by", "ticks", "run average"], installations)],
  ];
}

"use strict";
// Strings become text nodes and are never parsed, so nothing in a record can act as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(3).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const asText = (value) =>
  value == null ? "" : typeof value === "string" ? value : JSON.stringify(value);

const short = (number, digits = 3) => String(Number(Number(number).toPrecision(digits)));

const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);

const note = (...content) => html("p", { class: "note" }, ...content);

const part = (title, words, ...content) => [html("h3", {}, title), words && note(words), ...content];

// Not every system draws a scroll bar, so a box that hides something says so.
function scrolling(content, what) {
  const box = html("div", { class: "scroll" }, content);
  const hint = html("p", { class: "note rows", hidden: true }, `Scroll for all ${what}.`);
  new ResizeObserver(() => (hint.hidden = box.scrollHeight <= box.clientHeight + 1)).observe(box);
  return html("div", {}, box, hint);
}

function table(columns, rows, rowAttributes = () => ({})) {
  const isNumber = (cell) => /^(-?[0-9][-+0-9.e]*)?$/.test(asText(cell));
  const align = columns.map((_, at) => (rows.every((row) => isNumber(row[at])) ? "number" : ""));
  const cells = (tag, row) => row.map((cell, at) => html(tag, { class: align[at] }, asText(cell)));
  return html("table", {},
    html("thead", {}, html("tr", {}, cells("th", columns))),
    html("tbody", {}, rows.map((row, at) => html("tr", rowAttributes(at), cells("td", row)))));
}

function folded(title, content) {
  const details = html("details", {}, html("summary", {}, title));
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

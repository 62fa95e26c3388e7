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

const short = (number) => String(Number(Number(number).toPrecision(3)));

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

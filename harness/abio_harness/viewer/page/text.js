"use strict";
// Values as words, and small elements. All text is put in with dom.js, as text.

const byId = (id) => document.getElementById(id);
const isObject = (value) => value !== null && typeof value === "object";

// For labels only. A name that an action may need, such as agent_4, is always shown as it is.
const words = (label) => label.replaceAll("_", " ");

// What has not changed is left in place, so that it keeps its focus and its selected text.
function put(id, ...children) {
  const old = byId(id).childNodes;
  const fresh = children.flat(Infinity).filter(Boolean).map((child) => (isObject(child) ? child : new Text(child)));
  if (fresh.length === old.length && fresh.every((node, at) => node.isEqualNode(old[at]))) return;
  byId(id).replaceChildren(...fresh);
}

// The page's security policy forbids a style attribute, but allows setting styles from a script.
function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

function prose(value) {
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : short(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (!isObject(value)) return asText(value);
  if (Array.isArray(value)) {
    const list = value.map(prose).join(value.some(isObject) ? "; " : ", ");
    return typeof value[0] === "number" ? `(${list})` : list;
  }
  const said = Object.entries(value).map(([name, item]) => [name, prose(item)]);
  return said.filter(([, text]) => text).map((pair) => pair.join(" ")).join(", ");
}

const heading = (title, note) => html("h2", {}, words(title), note && html("b", {}, note));

// Pressing it puts that agent, artifact or program in the inspector.
const link = (name, text = name) => name && html("button", { class: "link", "data-name": name }, text);

function recipe({ inputs, steps }) {
  const blend = inputs.map(({ feedstock, parts }) => (parts > 1 ? `${parts} ${feedstock}` : feedstock));
  const route = steps.map(({ process, intensity }) => (intensity < 1 ? `${process} at ${intensity}` : process));
  return [blend.join(" + "), ...route].join(" → ");
}

function record(item) {
  if (!item?.id) return prose(item);
  const { id, inputs, steps, ...rest } = item;
  return `${id}: ${prose({ recipe: inputs && recipe(item), ...rest })}`;
}

// Short values go into one table, and each list of things under a heading of its own.
function facts(values) {
  const shown = (value) => (value instanceof Node ? value : prose(value));
  const entries = Object.entries(values).filter(([, value]) => shown(value));
  const lists = entries.filter(([, value]) => Array.isArray(value) && isObject(value[0]));
  const rows = entries.filter((entry) => !lists.includes(entry));
  return [
    html("dl", {}, rows.map(([name, value]) => [html("dt", {}, words(name)), html("dd", {}, shown(value))])),
    lists.map(([name, items]) => [heading(name), items.map((item) => html("p", {}, record(item)))]),
  ];
}

// Unlike dom.js's table, its cells may be elements. Each row is {name, cells}.
function listing(columns, rows, chosenName) {
  const line = ({ name, cells }) => html("tr", { class: name && name === chosenName ? "chosen" : "" },
    cells.map((cell) => html("td", {}, cell)));
  return html("table", {},
    html("thead", {}, html("tr", {}, columns.map((column) => html("th", {}, column)))),
    html("tbody", {}, rows.map(line)));
}

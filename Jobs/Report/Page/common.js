"use strict";

const { figures, view } = JSON.parse(document.getElementById("data").textContent);
const isFlat = view.planes.length === 1;
// Photographs and slides mostly have no spacing.
const unit = isFlat && view.fixed.spacing.slice(0, 2).every((step) => step === 1) ? "px" : "mm";

// A series has none.
const hasDistances = Object.values(figures.hausdorff95?.mean ?? {}).some((mean) => mean !== null);

const byId = (id) => document.getElementById(id);

// Strings among the children become text, never markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const unknown = "–";
const decimals = (value, count = 3) => (value === null ? unknown : value.toFixed(count));
const digits = (value, count = 3) => (value === null ? unknown : String(Number(value.toPrecision(count))));
const percent = (share) => (share === null ? unknown : `${digits(100 * share)}%`);
const duration = (seconds) => (seconds < 120 ? `${digits(seconds)} s` : `${digits(seconds / 60)} min`);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

function table(head, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, row("th", head), rows.map((cells) => row("td", cells)));
}

const list = (texts) => html("ul", {}, texts.map((text) => html("li", {}, text)));

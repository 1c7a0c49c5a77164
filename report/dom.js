"use strict";
// Everything from a run goes into the page as text nodes, never as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child));
  return node;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const tag = (kind) => html("span", { class: `tag ${kind}` }, kind);
const soft = (text) => html("span", { class: "soft" }, text);

function section(id, title, ...children) {
  const content = children.flat().filter((child) => child);
  const heading = content.length && title ? [html("h2", {}, title)] : [];
  document.getElementById(id).replaceChildren(...heading, ...content);
}

const grouped = (number) => Math.round(number).toLocaleString("en-US");
const rounded = (number, digits) => String(Number(Number(number).toPrecision(digits)));
const word = (constant) => constant.replace(/^[A-Z]+_/, "").toLowerCase();

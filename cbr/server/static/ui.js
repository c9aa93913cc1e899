// What the views share. Elements are built from text nodes, so a case's text can never become markup.
import { api, toJson } from "./api.js";

export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
}

export function text(value) {
  if (Array.isArray(value)) return value.map(text).join("; ");
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(7)));
  return value == null ? "" : String(value);
}

// A value as an input holds it: with every digit, so that saving it changes nothing.
export const editable = (value) => (Array.isArray(value) ? toJson(value) : String(value ?? ""));
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const counted = (count, noun = "case") => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const card = (title, ...children) => el("section", { class: "card" }, el("h2", {}, title), children);
export const row = (...children) => el("div", { class: "row" }, children);
export const labelled = (label, control) => el("label", {}, el("span", {}, label), control);
export const bar = (share, label) => el("meter", { value: share, min: 0, max: 1, "aria-label": label });

export function select(options, chosen) {
  return el("select", {}, options.map((option) => el("option", { selected: option === chosen }, option)));
}

export function table(header, rows) {
  const cell = (content) => (content instanceof HTMLTableCellElement ? content : el("td", {}, content));
  const head = header.map((name) => (name instanceof HTMLTableCellElement ? name : el("th", { scope: "col" }, name)));
  const body = rows.map((cells) => el("tr", {}, cells.map(cell)));
  return el("div", { class: "scroll", tabindex: 0 }, el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body)));
}

let lists = 0;

export function field(attribute, value) {
  const list = attribute.values && el("datalist", { id: `values-${++lists}` }, attribute.values.map((v) => el("option", { value: text(v) })));
  const input = el(attribute.type === "text" ? "textarea" : "input", {
    "data-attribute": attribute.name,
    list: list?.id,
    inputmode: attribute.type === "number" && "decimal",
    placeholder: attribute.hint || undefined,
    autocomplete: "off",
  });
  input.defaultValue = editable(value);
  return el("div", { class: "field" }, labelled(attribute.name, input), list);
}

export function valuesIn(container, wanted = (input) => input.value.trim()) {
  const inputs = [...container.querySelectorAll("[data-attribute]")].filter(wanted);
  return Object.fromEntries(inputs.map((input) => [input.dataset.attribute, input.value]));
}

export function tell(message, failed = false) {
  const note = document.querySelector("dialog[open] [role=status]") ?? document.querySelector("#message");
  note.textContent = message;
  note.className = failed ? "failed" : "";
}

// Wraps a handler: it runs once at a time, and a failure is shown and points at its field.
export function action(work) {
  let running = false;
  return async (event) => {
    event?.preventDefault();
    if (running) return;
    const control = event?.submitter ?? event?.currentTarget;
    running = true;
    control?.setAttribute?.("aria-busy", "true");
    tell("");
    for (const input of document.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
    try {
      await work(event);
    } catch (error) {
      tell(error.message, true);
      const input = [...document.querySelectorAll("[data-attribute]")].findLast((each) => each.dataset.attribute === error.field);
      input?.setAttribute("aria-invalid", "true");
      input?.focus();
    } finally {
      running = false;
      control?.removeAttribute?.("aria-busy");
    }
  };
}

export const button = (label, work, kind = "") => el("button", { type: "button", class: kind, onclick: action(work) }, label);
export const submit = (label) => el("button", { class: "primary" }, label);

export async function loadModel() {
  const model = await api("GET", "model");
  document.querySelector("#base").textContent = `${model.name} · ${counted(model.cases)}${model.read_only ? " · read-only" : ""}`;
  return model;
}

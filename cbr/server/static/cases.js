// Cases: browse, filter, edit, retire and restore, a page at a time.
import { api } from "./api.js";
import { action, button, card, counted, el, field, fill, labelled, loadModel, row, submit, table, tell, text, valuesIn } from "./ui.js";

const PAGE = 15;

export async function cases(model) {
  const state = { where: [], sort: "", offset: 0, retired: false };
  const listing = el("div", { class: "stack tight" });
  const filter = el("input", { type: "search", placeholder: "name=value; name>=10" });
  const retired = el("input", { type: "checkbox", onchange: action(apply) });

  async function apply() {
    const where = filter.value.split(";").filter((condition) => condition.trim());
    await load({ where, offset: 0, retired: retired.checked });
  }

  async function load(changes = {}, focused = null) {
    const next = { ...state, ...changes };
    const query = new URLSearchParams([...Object.entries({ ...next, limit: PAGE }).filter(([key]) => key !== "where"), ...next.where.map((c) => ["where", c])]);
    const page = await api("GET", `cases?${query}`);
    Object.assign(state, next);
    const names = model.attributes.map((attribute) => attribute.name);
    const rows = page.cases.map((record) => [control(record), String(record.id), ...names.map((name) => text(record.case[name]))]);
    const turn = (label, offset) => offset >= 0 && offset < page.total && button(label, () => load({ offset }, label));
    const shown = page.cases.length ? `${page.offset + 1}–${page.offset + page.cases.length} of ` : "";
    fill(listing, table(["", "id", ...names.map(heading)], rows), row(el("span", { class: "quiet grow" }, shown + counted(page.total)), turn("Previous", state.offset - PAGE), turn("Next", state.offset + PAGE)));
    if (focused) ([...listing.querySelectorAll("button")].find((each) => each.textContent === focused) ?? filter).focus();
  }

  function heading(name) {
    const order = state.sort === name ? "ascending" : state.sort === `-${name}` && "descending";
    const sort = () => load({ sort: order === "ascending" ? `-${name}` : name, offset: 0 }, name);
    return el("th", { scope: "col", "aria-sort": order }, button(name, sort, "link"));
  }

  async function change(method, path, body, message) {
    await api(method, path, body);
    document.querySelector("dialog")?.close();
    await Promise.all([load({}, "filter"), loadModel()]);
    tell(message);
  }

  function control(record) {
    if (model.read_only) return "";
    const { id } = record;
    const made = state.retired ? button("Restore", () => change("POST", `cases/${id}/restore`, {}, `Restored case ${id}.`), "link") : button("Edit", () => edit(record), "link");
    made.setAttribute("aria-label", `${made.textContent} case ${id}`);
    return made;
  }

  function edit({ id, case: values, history }) {
    const fields = el("div", { class: "fields" }, model.attributes.map((attribute) => field(attribute, values[attribute.name])));
    const before = valuesIn(fields, () => true);
    const onsubmit = action(() => change("PATCH", `cases/${id}`, valuesIn(fields, (input) => input.value !== before[input.dataset.attribute]), `Saved case ${id}.`));
    const origin = history.confirmed ? `${history.corrected ? "Corrected" : "Confirmed"} on ${history.confirmed.slice(0, 10)}.` : "Imported.";
    const retire = button("Retire", () => change("DELETE", `cases/${id}`, undefined, `Retired case ${id}. It can be restored.`), "danger");
    const form = el("form", { onsubmit, class: "stack tight" }, fields, el("p", { role: "status" }), row(submit("Save"), button("Cancel", () => dialog.close()), el("span", { class: "grow" }), retire));
    const dialog = el("dialog", { "aria-label": `Case ${id}`, onclose: () => dialog.remove() }, el("h2", {}, `Case ${id}`), el("p", { class: "quiet" }, origin), form);
    document.body.append(dialog);
    dialog.showModal();
  }

  await load();
  const controls = row(el("div", { class: "grow" }, labelled("Filter", filter)), submit("Apply"), el("label", { class: "check" }, retired, "Retired cases"));
  return card("Cases", el("form", { onsubmit: action(apply) }, controls), listing);
}

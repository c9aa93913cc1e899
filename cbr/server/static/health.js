// Health: what the case base holds, what is wrong with it, maintenance, and the strategies compared.
import { api } from "./api.js";
import { bar, button, card, counted, el, fill, labelled, loadModel, percent, row, select, table, tell, text } from "./ui.js";

const SHOWN = 10;

function score(report) {
  const [scores] = Object.values(report.scores);
  if ("likeness" in scores) return `${percent(scores.likeness)} alike`;
  return "accuracy" in scores ? `${percent(scores.accuracy)} right` : `mean error ${text(scores.mae)}`;
}

export async function health(model) {
  const overview = el("div", { class: "stack" });
  const refresh = async () => fill(overview, totals(await api("GET", "stats")));
  await refresh();
  return el("div", { class: "halves" }, overview, el("div", { class: "stack" }, findings(), maintenance(model, refresh), strategies()));
}

function totals(stats) {
  const figure = (number, label) => el("p", { class: "figure" }, el("strong", {}, number.toLocaleString("en")), el("span", { class: "quiet" }, label));
  const attributes = Object.entries(stats.attributes).map(([name, a]) => [name, a.type, a.missing, a.distinct, "min" in a ? `${text(a.min)} to ${text(a.max)}` : ""].map(text));
  return [
    card("Overview", row(figure(stats.cases, "cases"), figure(stats.cases - stats.growth.imported, "confirmed"), figure(stats.retired, "retired"), stats.covers && figure(stats.covers.count, "covers"))),
    Object.entries(stats.classes).map(([name, classes]) => {
      const commonest = Object.entries(classes).sort((a, b) => b[1] - a[1]).slice(0, SHOWN);
      return card(`Classes of ${name}`, table(["class", "cases", "share"], commonest.map(([label, count]) => [label, text(count), bar(count / stats.cases, percent(count / stats.cases))])));
    }),
    card("Attributes", table(["name", "type", "missing", "distinct", "range"], attributes)),
  ];
}

function findings() {
  const result = el("div", { class: "stack tight", "aria-live": "polite" });
  async function run() {
    const { findings: found } = await api("GET", "check");
    const lines = found.map(({ message, ids }) => el("p", { class: "warning" }, message, ids.length > 0 && ` (ids ${ids.join(", ")})`));
    fill(result, lines.length ? lines : el("p", { class: "outcome" }, "All is well."));
  }
  return card("Check", el("p", { class: "quiet" }, "Looks for damage, duplicates, conflicts, outliers, unknown values and mistyped classes."), row(button("Run the check", run)), result);
}

function maintenance(model, refresh) {
  const choices = Object.entries(model.tasks).flatMap(([task, methods]) => methods.map((method) => `${task}: ${method}`));
  const choice = select(choices);
  const result = el("div", { class: "stack tight", "aria-live": "polite" });
  const reload = () => Promise.all([refresh(), loadModel()]);

  async function apply(plan) {
    const { removed, batch } = await api("POST", "maintain/apply", { plan });
    async function undo() {
      const { restored } = await api("POST", "restore", { batch });
      fill(result, el("p", { class: "outcome" }, `Restored ${counted(restored.length)}.`));
      await reload();
    }
    fill(result, el("p", { class: "outcome" }, `Retired ${counted(removed.length)}.`), row(button("Undo", undo)));
    result.querySelector("button").focus();
    await reload();
  }

  async function preview() {
    const [task, method] = choice.value.split(": ");
    const { plan, cases, removals, before, after } = await api("POST", "maintain", { task, method });
    const held = before && removals.length > 0 ? ` On held-out cases: ${score(before)} before, ${score(after)} after.` : "";
    fill(
      result,
      el("p", {}, `${removals.length.toLocaleString("en")} of ${counted(cases)} would be retired.${held}`),
      removals.length > 0 && [table(["id", "why"], removals.slice(0, SHOWN).map(({ id, reason }) => [text(id), reason])), !model.read_only && row(button(`Retire ${counted(removals.length)}`, () => apply(plan), "danger"))],
    );
  }
  return card("Maintenance", row(labelled("Task", choice), button("Preview", preview)), result);
}

function strategies() {
  const result = el("div", { "aria-live": "polite" });
  async function run() {
    tell("Comparing strategies. On a large case base this takes a while.");
    const { reports } = await api("POST", "evaluate", { compare: true, sample: 5000 });
    tell("");
    fill(result, table(["strategy", "score", "abstains", "seconds"], reports.map((r) => [r.retriever, score(r), percent(r.abstained / r.tested), r.seconds.toFixed(2)])));
  }
  return card("Strategies", el("p", { class: "quiet" }, "Each answers the same held-out cases, in five folds."), row(button("Compare", run)), result);
}

// Ask: state a problem, see the answer with its reasons, and accept, correct or reject it.
import { api } from "./api.js";
import { explanation, isStrange, moves, rivals, sharesOf, wholePercent } from "./reasons.js";
import { action, bar, button, card, counted, el, field, fill, labelled, loadModel, row, select, submit, table, tell, text, valuesIn } from "./ui.js";

export function ask(model) {
  const attributes = model.attributes.filter((attribute) => attribute.role === "problem");
  if (!attributes.length) return card("No attributes yet", el("p", {}, "Import a file or retain a first case, and the form appears here."));
  const result = el("div", { class: "stack", "aria-live": "polite" }, card("Answer", el("p", { class: "quiet" }, "Fill in what you know, and leave the rest empty.")));
  const weights = attributes.map((a) => el("input", { type: "number", min: 0, step: "any", value: a.weight, "aria-label": `Weight of ${a.name}` }));
  // It starts empty, since any k that is sent narrows the vote to that many cases.
  const k = el("input", { type: "number", min: 1, max: 1000, placeholder: "auto", "aria-describedby": "about-k" });
  const retriever = select(model.retrievers, model.retriever);

  const onsubmit = action(async () => {
    const changed = attributes.map((a, i) => [a, weights[i].valueAsNumber]).filter(([a, weight]) => weight >= 0 && weight !== a.weight);
    const query = { problem: valuesIn(form), weights: Object.fromEntries(changed.map(([a, weight]) => [a.name, weight])) };
    if (k.value) query.k = k.valueAsNumber;
    if (retriever.value !== model.retriever) query.retriever = retriever.value;
    const proposal = await api("POST", "solve", query);
    const top = el("div", { class: "beside" }, answer(model, query, proposal), moves(proposal));
    fill(result, top, matches(model, query.problem, proposal), adjustments(proposal));
    result.scrollIntoView({ block: "nearest" });
  });
  const form = el(
    "form",
    { onsubmit, class: "stack tight" },
    el("div", { class: "weighted quiet", "aria-hidden": "true" }, el("span"), el("span", {}, "weight")),
    attributes.map((attribute, i) => el("div", { class: "weighted" }, field(attribute), weights[i])),
    row(labelled("Strategy", retriever), labelled("Matches", k)),
    el("small", { id: "about-k", class: "quiet" }, "Give a number of matches, and only that many cases vote."),
    submit("Solve"),
  );
  return el("div", { class: "split" }, card("Problem", form), result);
}

function answer(model, query, proposal) {
  const values = Object.entries(proposal.solution ?? {}).map(([name, value]) => {
    const interval = Object.hasOwn(proposal.intervals, name) && `likely ${proposal.intervals[name].map(text).join(" to ")}`;
    return el("p", { class: "solution" }, el("span", { class: "quiet" }, name), el("strong", {}, text(value)), interval && el("span", { class: "quiet" }, interval));
  });
  const solvable = model.attributes.some((attribute) => attribute.role === "solution");
  return card(
    "Answer",
    values.length ? values : el("p", {}, solvable ? "No solution was found." : "This case base has no solution attribute."),
    values.length > 0 && proposal.confidence !== null && el("p", { class: "confidence" }, bar(proposal.confidence, "Confidence"), `${wholePercent(proposal.confidence)} confident`),
    rivals(proposal),
    explanation(proposal),
    solvable && !model.read_only && review(model, query, proposal),
  );
}

function review(model, query, proposal) {
  const area = el("div");
  async function report(message, ...controls) {
    const outcome = el("p", { class: "outcome", tabindex: -1 }, message);
    fill(area, row(outcome, controls));
    outcome.focus();
    await loadModel();
  }
  async function send(verdict) {
    // The cases may have changed meanwhile, so the server is told which answer the verdict is about.
    const { id, retention } = await api("POST", "revise", { ...query, ...verdict, proposed: proposal.solution ?? {} });
    await report(retained(id, retention), retention && button("Undo", () => undo(retention.change)));
  }
  async function undo(change) {
    await api("POST", "undo", { change });
    await report("Undone.");
  }
  function correct() {
    const fields = model.attributes.filter((a) => a.role === "solution").map((a) => field(a, proposal.solution?.[a.name]));
    const onsubmit = action(() => send({ solution: valuesIn(area) }));
    fill(area, el("form", { onsubmit }, row(fields, submit("Retain"), button("Cancel", choose))));
    area.querySelector("[data-attribute]").focus();
  }
  function choose() {
    const accept = proposal.solution && button("Accept", () => send({ solution: proposal.solution }), "primary");
    fill(area, row(accept, button("Correct", correct), button("Reject", () => send({ reject: true }))));
    tell("");
  }
  choose();
  return area;
}

function retained(id, retention) {
  if (retention?.rejections.length) return "The rejection is on record.";
  if (!id) return "Nothing was retained.";
  if (!retention) return `Already stored as case ${id}.`;
  const outcome = retention.added.includes(id) ? `Retained as case ${id}.` : `Confirmed case ${id} once more.`;
  const { retired } = retention;
  if (!retired.length) return outcome;
  return `${outcome} Retired ${retired.length === 1 ? `case ${retired[0]}` : counted(retired.length)}.`;
}

function matches(model, problem, { matches: found, evidence }) {
  if (!found.length) return null;
  const given = (name) => Object.hasOwn(found[0].local, name);
  const rank = (attribute) => (attribute.role === "solution" ? 0 : given(attribute.name) ? 1 : 2);
  const scored = (content, score) => [el("div", {}, content), bar(score, `Similarity ${score.toFixed(2)}`)];
  const asked = (name) => (isStrange(evidence, name) ? [el("mark", {}, problem[name]), el("div", { class: "quiet" }, "no case is near")] : problem[name]);
  const rows = model.attributes.toSorted((a, b) => rank(a) - rank(b)).map(({ name, role }) => [
    el("th", { scope: "row" }, name),
    given(name) ? asked(name) : "",
    ...found.map((match) => {
      const value = text(match.case[name]) || "–";
      return given(name) ? scored(value, match.local[name]) : el(role === "solution" ? "strong" : "span", { class: role !== "solution" && "quiet" }, value);
    }),
  ]);
  const overall = [el("th", { scope: "row" }, "similarity"), "", ...found.map((match) => scored(match.similarity.toFixed(3), match.similarity))];
  const shares = sharesOf(evidence);
  const votes = [el("th", { scope: "row" }, "share of vote"), "", ...found.map(({ id }) => (shares.has(id) ? wholePercent(shares.get(id)) : "–"))];
  if (shares.size) rows.unshift(votes);
  return card("Most similar cases", table(["", "problem", ...found.map((match) => `case ${match.id}`)], [overall, ...rows]));
}

function adjustments({ adjustments: made }) {
  const rows = made.map((a) => [a.attribute, a.case ?? "answer", a.before, a.change, a.after, a.reason].map(text));
  return made.length > 0 && card("Adjustments", table(["attribute", "case", "value", "change", "result", "why"], rows));
}

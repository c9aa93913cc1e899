// The reasons for an answer: its rivals, its warnings, and what moved it.
// A user's reuser may put anything into the evidence, so each part is shown only if it has the usual shape.
import { card, el, table, text } from "./ui.js";

const NAMED = 5; // attributes that get a row of their own
const listOf = (value) => (Array.isArray(value) ? value : []);
const rounded = (number, digits) => text(Number(number.toPrecision(digits)));
const signed = (amount) => `${amount > 0 ? "+" : "−"}${rounded(Math.abs(amount), 4)}`;

// Rounding must not make a share look like none, or like all.
export function wholePercent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

// By id, each voter's share of the vote.
export const sharesOf = ({ voters, shares }) => new Map(listOf(shares).map((share, place) => [listOf(voters)[place], share]));

export const isStrange = ({ strange }, name) => listOf(strange).some((each) => each?.attribute === name);

export function rivals({ solution: answer, alternatives }) {
  const others = alternatives.flatMap(({ solution, chance }) => {
    const differing = Object.entries(solution).filter(([name, value]) => text(value) !== text(answer?.[name]));
    if (!differing.length) return [];
    const several = Object.keys(solution).length > 1;
    const values = differing.map(([name, value]) => (several ? `${name} = ${text(value)}` : text(value))).join(", ");
    return [chance === null ? values : `${values} (${wholePercent(chance)})`];
  });
  return others.length > 0 && el("p", { class: "rivals" }, el("span", { class: "quiet" }, "Also possible: "), others.join(", "));
}

// The evidence's text names a conflict and strange values itself, so it only has to stand out.
export function explanation({ novel, evidence }) {
  const doubt = evidence.abstained ? "The strategy abstained." : "This problem is unlike the stored cases, as a whole or in one of its values.";
  const warns = listOf(evidence.conflict).length > 0 || listOf(evidence.strange).length > 0;
  return [
    novel && el("p", { class: "warning" }, `${doubt} Check the answer with care.`),
    evidence.text && el("p", { class: warns && !novel && "warning" }, evidence.text),
  ];
}

export function moves({ solution, evidence }) {
  // The evidence is about the first solution attribute that has an answer.
  const answer = Object.values(solution ?? {}).find((value) => value !== null);
  const content = evidence.odds?.attributes ? odds(answer, evidence.odds) : effects(evidence);
  return content && card("What moved the answer", content);
}

function odds(answer, { against, attributes, ...others }) {
  const strength = (factor) => Math.max(factor, 1 / factor);
  const factors = [
    ["the vote", others.vote],
    ...largest(attributes, strength, (a, b) => a * b),
    ["base rate", others["base rate"]],
    ["exact matches and feedback", others["exact matches and feedback"]],
  ];
  const rows = factors
    .filter(([, factor]) => strength(factor) >= 1.05)
    .map(([name, factor]) => [name, text(factor > 1 ? answer : against), strength(factor) > 1000 ? "over × 1000" : `× ${rounded(strength(factor), 2)}`]);
  return rows.length > 0 && table(["", "favours", "odds"], rows);
}

function effects({ start, effects: amounts }) {
  if (start == null || !amounts) return false;
  const rows = largest(amounts, Math.abs, (a, b) => a + b).map(([name, amount]) => [name, signed(amount)]);
  return rows.length > 0 && table(["", "amount"], [["the cases, on average", text(start)], ...rows]);
}

// The largest few by size, and the rest combined in one entry.
function largest(byAttribute, size, combine) {
  const entries = Object.entries(byAttribute).filter(([, value]) => typeof value === "number");
  entries.sort((a, b) => size(b[1]) - size(a[1]));
  if (entries.length <= NAMED + 1) return entries;
  const rest = entries.splice(NAMED).map(([, value]) => value);
  return [...entries, [`${rest.length} other attributes`, rest.reduce(combine)]];
}

// Which candidates to measure next, from rows pasted out of a spreadsheet.

import { post } from "./api.js";
import { h, fill } from "./dom.js";
import { attempt, card, field, hint, select, table } from "./widgets.js";

const rowsOf = (text) =>
  text
    .split(/\r?\n/)
    .filter((line) => line.trim())
    .map((line) => line.split("\t"));

export function suggestCard({ id, info: { example } }) {
  const inputs = example.columns.map(({ name }) => name);
  const labels = example.target_column?.categories ?? [];
  const goals = [];
  if (example.problem === "regression")
    goals.push(["maximize", "The highest"], ["minimize", "The lowest"]);
  if (labels.length === 2) goals.push(["maximize", labels[1]], ["minimize", labels[0]]);
  goals.push(["learn", "What is least sure"]);

  const pasted = (name) => h("textarea", { name, rows: 6, spellcheck: "false" });
  const [measured, candidates] = [pasted("measured"), pasted("candidates")];
  const count = h("input", { type: "number", name: "count", min: 1, value: 1, required: true });
  const goal = select("goal", goals);
  const answer = h("div");

  async function ask() {
    const [known, x] = [rowsOf(measured.value), rowsOf(candidates.value)];
    const support = { x: known.map((row) => row.slice(0, -1)), y: known.map((row) => row.at(-1)) };
    const request = { model: id, support, x, count: Number(count.value), goal: goal.value };
    const { rows } = await post("/suggest", JSON.stringify(request));
    const chosen = rows.map((row) => [row + 1, ...x[row]]);
    fill(answer, h("div", { class: "scrolling", tabindex: 0 }, table(["Row", ...inputs], chosen)));
  }
  const form = h(
    "form",
    { onsubmit: attempt(answer, ask) },
    hint("Paste cells from a spreadsheet, with no header: a line for each row, parted by tabs."),
    field("Measured", measured, `The inputs, and then ${example.target ?? "the answer"}.`),
    field("Candidates", candidates, "The inputs alone."),
    h("div", { class: "fields" }, field("Look for", goal), field("How many", count)),
    h("button", { class: "primary" }, "Suggest"),
    answer,
  );
  return inputs.length > 0 && card("What to measure next", form);
}

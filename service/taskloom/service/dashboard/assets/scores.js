// A result beside its baselines, and the quality of generated tasks.

import { h } from "./dom.js";
import { metricName, number, percent, ratio, score, words } from "./format.js";
import { shortName } from "./methods.js";
import { bar, card, facts, hint, table } from "./widgets.js";

const QUALITY = {
  fidelity: "Generated tasks lie as near to real tasks as real ones do. Best: 1.",
  agreement: "The support predicts the query. Real tasks: 1; unrelated: 0.",
  novelty: "Distance from the training tasks. Copies: 0. Best: 1.",
  coverage: "Held-out tasks have a generated task nearby. Best: 1.",
  difficulty: "A baseline's error, relative to real tasks. Harder: above 1.",
};

const METRICS = {
  rmse: "RMSE",
  r2: "R² within tasks",
  spearman: "Rank correlation",
  auroc: "AUROC",
  delta_auprc: "Gain in AUPRC",
};

export const verdict = (text) => h("p", { class: "verdict" }, text);

/** `rows` are [name, score, whether it is ours]. */
export function scoreBars(rows, metric) {
  const full = metric === "mse" ? Math.max(...rows.map(([, { mean }]) => mean)) || 1 : 1;
  const line = ([name, value, own]) =>
    h(
      "li",
      { class: own && "own" },
      h("span", {}, name),
      bar(value.mean / full, own ? "" : "muted"),
      h("span", { class: "number" }, score(value, metric)),
    );
  const better = metric === "mse" ? "Lower" : "Higher";
  return [
    h("ul", { class: "bars" }, rows.map(line)),
    h(
      "p",
      { class: "notes" },
      `${metricName(metric)} on held-out tasks, with 95% intervals. ${better} is better.`,
    ),
  ];
}

export function resultCard(result, name) {
  const { metric, baselines, by_shots, interval_coverage: coverage } = result;
  const rows = [
    [name, result, true],
    ...Object.entries(baselines).map(([baseline, value]) => [words(baseline), value]),
    ...Object.entries(by_shots).map(([shots, value]) => [`${name}, ${shots} shots`, value, true]),
  ];
  const figures = Object.entries(result.metrics).map(([key, value]) => [METRICS[key], number(value)]);
  const notes = [...result.notes];
  if (coverage != null)
    notes.unshift(
      `The model's 90% prediction intervals held ${percent(coverage)} of the test targets.`,
    );
  return card(
    "Result",
    verdict(result.verdict),
    result.mean != null && scoreBars(rows, metric),
    figures.length > 0 && facts(Object.fromEntries(figures)),
    notes.length > 0 &&
      h(
        "ul",
        { class: "notes" },
        notes.map((note) => h("li", {}, note)),
      ),
  );
}

export function membersCard({ members, metric }) {
  const rows = Object.entries(members).map(([kind, member]) => [
    shortName(kind),
    score(member, metric),
    percent(member.weight),
  ]);
  const about = "The model blends these. Each was scored on tasks that it did not learn from.";
  return (
    rows.length > 0 &&
    card("Members", table(["Learner", metricName(metric), "Weight"], rows), hint(about))
  );
}

export function qualityCard(quality) {
  const tile = ([name, meaning]) =>
    h(
      "div",
      {},
      h("dt", {}, words(name)),
      h("dd", {}, h("strong", {}, ratio(quality[name])), h("small", {}, meaning)),
    );
  const tiles = () => h("dl", { class: "tiles" }, Object.entries(QUALITY).map(tile));
  return quality && card("Quality of generated tasks", tiles());
}

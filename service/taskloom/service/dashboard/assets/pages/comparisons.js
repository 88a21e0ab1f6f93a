import { get } from "../api.js";
import { h, region } from "../dom.js";
import { moment, score, words } from "../format.js";
import { plot } from "../plot.js";
import { active, controls, dataName, listing, live } from "../resources.js";
import { scoreBars, verdict } from "../scores.js";
import { alert, badge, card, empty, heading, hint, link, table } from "../widgets.js";

const total = ({ counts }) => Object.values(counts).reduce((sum, jobs) => sum + jobs, 0);
const finished = (comparison) => `${comparison.counts.succeeded ?? 0} of ${total(comparison)}`;
const title = ({ spec, jobs }) => spec.base.name ?? Object.keys(jobs).join(" vs ");
const data = ({ spec }) => dataName(spec.base.data ?? {});

export async function comparisons(page) {
  const create = () => link("/comparisons/new", "New comparison", "button primary");
  const list = await listing(page, "/comparisons", {
    header: ["Variants", "Data", "State", "Jobs done", "Submitted"],
    row: async (comparison) => [
      link(`/comparisons/${comparison.id}`, title(comparison)),
      await data(comparison),
      badge(comparison.state),
      finished(comparison),
      moment(comparison.created_at),
    ],
    whenEmpty: empty(
      "No comparisons yet",
      "Find out whether up-sampling helps on your data.",
      create(),
    ),
  });
  return [
    heading("Comparisons", "Variants of one spec, paired over seeds and test episodes.", create()),
    list,
  ];
}

function resultCards({ id, result }) {
  const { metric, variants, reference, baselines } = result;
  const rows = Object.entries(variants).map(([name, value]) => [name, value, true]);
  const plain = Object.entries(baselines).map(([name, mean]) => [words(name), { mean }]);
  return [
    card("Result", verdict(result.verdict), scoreBars([...rows, ...plain], metric)),
    card(
      "Paired differences",
      plot(`Each variant minus ${reference}`, `/comparisons/${id}/plots/differences`),
    ),
  ];
}

function jobsCard({ jobs, spec, result }) {
  const rows = Object.entries(jobs).map(([name, ids]) => {
    const difference = Object.hasOwn(result?.differences ?? {}, name) && result.differences[name];
    const links = ids.map((id, n) => link(`/jobs/${id}`, `Seed ${spec.seeds[n]}`));
    const signed =
      difference && (difference.mean > 0 ? "+" : "") + score(difference, result.metric);
    const validation = Object.hasOwn(result?.validation ?? {}, name)
      ? score({ mean: result.validation[name] }, result.metric)
      : "—";
    const shown = name === result?.chosen ? `${name} (chosen)` : name;
    const gap = signed || (result ? "Reference" : "—");
    return [shown, validation, gap, h("div", { class: "actions" }, links)];
  });
  return card("Variants", table(["Variant", "Validation", "Difference", "Jobs"], rows));
}

export async function comparison(page) {
  const errors = h("div");
  const [top, progress, result] = [region(), region(), region()];
  const refresh = await live(page, errors, async () => {
    const comparison = await get(`/comparisons/${page.id}`);
    const { state, counts, error } = comparison;
    const about = [badge(state), ` ${await data(comparison)} · ${page.id}`];
    const buttons = controls("/comparisons", comparison, errors, () => refresh());
    top.show(state, () => [
      heading(title(comparison), about, buttons),
      errors,
    ]);
    const bar = h("progress", {
      "aria-label": "Jobs done",
      value: counts.succeeded ?? 0,
      max: total(comparison),
    });
    progress.show([state, counts], () => [
      error && alert(error),
      state !== "succeeded" && card(null, bar, hint(`${finished(comparison)} jobs done`)),
    ]);
    result.show(comparison.result, () => [
      comparison.result && resultCards(comparison),
      jobsCard(comparison),
    ]);
    return active(comparison);
  });
  return [top, progress, result];
}

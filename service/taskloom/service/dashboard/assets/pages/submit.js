// The pages that start a job or a comparison, from a form or from a pasted spec.

import { get, post } from "../api.js";
import { h, fill } from "../dom.js";
import * as methods from "../methods.js";
import { go } from "../resources.js";
import { chosenRoles, complete } from "../roles.js";
import { attempt, card, choices, field, heading, link, select } from "../widgets.js";

const RECENT_DATASETS = 100;
const DEFAULT = ["", "Default"];

const pick = (name, options) => select(name, [DEFAULT, ...options.map((m) => [m.kind, m.name])]);
const whole = (name, min, extra) =>
  h("input", { type: "number", name, min, placeholder: "Default", ...extra });
const boxes = (options, checked = []) =>
  options.map(({ kind, name, about }) => ({
    value: kind,
    text: name,
    title: about,
    checked: checked.includes(kind),
  }));

/** Leaves out whatever was left blank, so that the server's defaults apply. */
function given(section) {
  const entries = Object.entries(section).filter(([, value]) => value !== undefined);
  return entries.length ? Object.fromEntries(entries) : undefined;
}

/** Someone with a few real tasks has no endless supply to validate on. */
function sineSplit(curves) {
  const validation = Math.max(2, Math.round(curves / 4));
  return curves && { train: curves - validation, validation };
}

function experiment(values, datasets) {
  const number = (name) => (values.get(name) ? Number(values.get(name)) : undefined);
  const kind = (name) => given({ kind: values.get(name) || undefined });
  const dataset = datasets.find(({ id }) => id === values.get("data"));
  const regularizers = values.getAll("regularizers").map((kind) => ({ kind }));
  return given({
    name: values.get("name") || undefined,
    data: given(
      dataset
        ? { dataset: dataset.id, ...chosenRoles(dataset) }
        : { builtin: "sine", split: sineSplit(number("tasks")) },
    ),
    episode: given({
      ways: number("ways"),
      shots: number("shots"),
      queries: number("queries"),
      order: values.get("order") || undefined,
    }),
    learner: values.get("learner") === "null" ? null : kind("learner"),
    backbone: kind("backbone"),
    augment: kind("augment"),
    regularizers: regularizers.length ? regularizers : undefined,
    train: given({ steps: number("steps"), init: values.get("init") || undefined }),
    seed: number("seed"),
  });
}

/** A line for each section: JSON values are YAML too. */
function asYaml(spec) {
  const inline = (value) =>
    JSON.stringify(value, null, 1)
      .replace(/([[{])\n */g, "$1")
      .replace(/\n *([\]}])/g, "$1")
      .replace(/\n */g, " ");
  return Object.entries(spec)
    .map(([name, value]) => `${name}: ${inline(value)}\n`)
    .join("");
}

async function submitPage({ params }, { route, title, about, more, toSpec }) {
  const { items: datasets } = await get(`/datasets?limit=${RECENT_DATASETS}`);
  const wanted = params.get("dataset");
  if (wanted && !datasets.some(({ id }) => id === wanted))
    datasets.push(await get(`/datasets/${encodeURIComponent(wanted)}`));
  const data = select(
    "data",
    [["", "Sine waves (built in)"], ...datasets.map(({ id, name }) => [id, name])],
    wanted,
  );
  const pool = field("Known tasks", whole("tasks", 4, { value: 12, placeholder: "Endless" }));
  const ways = field("Ways", whole("ways", 2), "Classes in a task.");
  const name = h("input", { type: "text", name: "name", maxlength: 200, placeholder: "Optional" });
  const order = field("Forecast along", select("order", []), "Early rows in, later rows out.");
  const { items: models } = await get(`/models?limit=${RECENT_DATASETS}`);
  const starts = [["", "Nothing"], ...models.map(({ id, info }) => [id, info.name ?? id])];
  const needsRoles = h("div");
  const fields = h(
    "div",
    { class: "region" },
    h("div", { class: "fields" }, field("Data", data), pool, field("Name", name)),
    needsRoles,
    h(
      "div",
      { class: "fields" },
      ways,
      field("Shots", whole("shots", 1), "Labelled examples to adapt on."),
      field("Queries", whole("queries", 1), "Examples to be scored on."),
      order,
      field("Steps", whole("steps", 1), "Training may stop sooner."),
      field("Build on", select("init", starts), "A stored model with the same inputs."),
    ),
    more,
    choices("Regularizers", "checkbox", "regularizers", boxes(methods.regularizers)),
  );
  const text = h("textarea", { name: "spec", rows: 14, spellcheck: "false" });
  const pasted = field(
    "Spec",
    text,
    "YAML or JSON. Name data by its id, as in data: {dataset: …}.",
  );
  const like = params.get("like");
  if (like) text.defaultValue = asYaml((await get(`/jobs/${encodeURIComponent(like)}`)).spec);
  const modes = choices("Start from", "radio", "mode", [
    { value: "form", text: "A form", checked: !like },
    { value: "spec", text: "A spec", checked: !!like },
  ]);
  const errors = h("div");
  const form = h(
    "form",
    {},
    modes,
    fields,
    pasted,
    errors,
    h("button", { class: "primary" }, "Start"),
  );
  const fromForm = () => toSpec(experiment(new FormData(form), datasets), new FormData(form));

  function update() {
    const dataset = datasets.find(({ id }) => id === data.value);
    pasted.hidden = !(fields.hidden = form.elements.mode.value === "spec");
    pool.hidden = Boolean(dataset);
    const { task, label } = dataset ? { ...dataset.roles, ...chosenRoles(dataset) } : {};
    const hasClasses = dataset && (dataset.summary.classes || (label && !task && !dataset.roles.wide));
    ways.hidden = form.elements.ways.disabled = !hasClasses;
    const columns = dataset && !hasClasses && !label ? dataset.summary.header : [];
    const chosen = form.elements.order.value;
    const option = (value, text) => h("option", { value, selected: value === chosen }, text);
    fill(form.elements.order, [option("", "No forecast"), ...columns.map((c) => option(c, c))]);
    order.hidden = columns.length === 0;
    const pickRoles = () => [
      "This table's columns have no roles yet. ",
      link(`/datasets/${dataset.id}`, "Choose them"),
    ];
    fill(
      needsRoles,
      dataset && !complete(dataset) && h("p", { class: "notice warning" }, pickRoles()),
    );
    // The default follows the form, and gives way to whatever has been typed.
    if (!like) text.defaultValue = asYaml(fromForm());
  }
  async function start() {
    const [body, type] = fields.hidden
      ? [text.value, "application/yaml"]
      : [JSON.stringify(fromForm())];
    go(`${route}/${(await post(route, body, type)).id}`);
  }
  form.addEventListener("change", update);
  form.addEventListener("submit", attempt(errors, start));
  update();
  return [heading(title, about), card(null, form)];
}

export function newJob(page) {
  const learners = [...methods.learners, { kind: "null", name: "None: fit an up-sampler alone" }];
  return submitPage(page, {
    route: "/jobs",
    title: "New job",
    about: "Only the data is required. Whatever you leave blank is chosen to fit it.",
    more: h(
      "div",
      { class: "fields" },
      field("Learner", pick("learner", learners)),
      field("Backbone", pick("backbone", methods.backbones)),
      field("Augmentation", pick("augment", methods.augmenters)),
      field("Seed", whole("seed", 0, { placeholder: 0 })),
    ),
    toSpec: (spec) => spec,
  });
}

export function newComparison(page) {
  const plainFirst = methods.augmenters.toSorted(
    (a, b) => (b.kind === "none") - (a.kind === "none"),
  );
  return submitPage(page, {
    route: "/comparisons",
    title: "New comparison",
    about:
      "Each variant meets the same splits and test episodes, and is measured against the first.",
    more: [
      h(
        "div",
        { class: "fields" },
        field("Learner", pick("learner", methods.learners)),
        field("Backbone", pick("backbone", methods.backbones)),
        field("Seeds", whole("seeds", 1, { value: 3, max: 20 })),
      ),
      choices(
        "Augmentations to compare",
        "checkbox",
        "variants",
        boxes(plainFirst, ["none", "atu"]),
      ),
    ],
    toSpec: (base, values) => ({
      base,
      variants: Object.fromEntries(
        values.getAll("variants").map((kind) => [kind, { augment: { kind } }]),
      ),
      seeds: Array.from(
        { length: Math.min(Number(values.get("seeds")) || 3, 20) },
        (_, seed) => seed,
      ),
    }),
  });
}

import { get } from "../api.js";
import { h } from "../dom.js";
import { bytes, episodeName, exampleForm, moment, words } from "../format.js";
import { shortName } from "../methods.js";
import { deleteButton, downloadButton, listing } from "../resources.js";
import { predictSnippets } from "../snippets.js";
import { suggestCard } from "../suggest.js";
import { card, empty, facts, heading, hint, link } from "../widgets.js";

export async function models(page) {
  const list = await listing(page, "/models", {
    header: ["Model", "Learner", "Takes", "Predicts", "Created"],
    row: ({ id, info, created_at }) => [
      link(`/models/${id}`, info.name ?? id),
      shortName(info.learner),
      exampleForm(info.example),
      info.example.target ?? words(info.example.problem),
      moment(created_at),
    ],
    whenEmpty: empty(
      "No models yet",
      "A job that trains a learner leaves one here when it ends.",
      link("/jobs/new", "New job", "button primary"),
    ),
  });
  return [heading("Models", "Each one predicts a new task from a few labelled examples."), list];
}

export async function model({ id }) {
  const model = await get(`/models/${id}`);
  const { info, job } = model;
  const errors = h("div");
  const actions = [downloadButton, deleteButton].map((make) => make("/models", model, errors));
  const about = facts({
    Problem: words(info.example.problem),
    Predicts: info.example.target,
    Takes: exampleForm(info.example),
    Backbone: info.backbone,
    Features: info.featuriser,
    "Trained on": episodeName(info),
    Size: bytes(model.size),
  });
  const inputs = info.example.columns.map(({ name }) => name).join(", ");
  return [
    heading(
      info.name ?? `${shortName(info.learner)} model`,
      id,
      job && link(`/jobs/${job}`, "Its job", "button"),
      actions,
    ),
    errors,
    card(null, about, inputs && hint(`Inputs, in order: ${inputs}`)),
    suggestCard(model),
    predictSnippets(model),
  ];
}

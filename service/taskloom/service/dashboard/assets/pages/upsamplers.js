import { get, query } from "../api.js";
import { h } from "../dom.js";
import { bytes, exampleForm, moment, words } from "../format.js";
import { plot } from "../plot.js";
import { deleteButton, downloadButton, listing } from "../resources.js";
import { qualityCard } from "../scores.js";
import { upsampleSnippets } from "../snippets.js";
import { card, empty, facts, field, heading, hint, link } from "../widgets.js";

export async function upsamplers(page) {
  const list = await listing(page, "/upsamplers", {
    header: ["Up-sampler", "Kind", "Generates", "Fidelity", "Novelty", "Created"],
    row: ({ id, info, created_at }) => [
      link(`/upsamplers/${id}`, info.name ?? id),
      words(info.kind),
      `${words(info.example.problem)}, ${exampleForm(info.example)}`,
      info.quality?.fidelity.toFixed(2) ?? "—",
      info.quality?.novelty.toFixed(2) ?? "—",
      moment(created_at),
    ],
    whenEmpty: empty(
      "No up-samplers yet",
      "A job that uses TU or ATU leaves one here when it ends.",
      link("/jobs/new", "New job", "button primary"),
    ),
  });
  return [
    heading("Up-samplers", "Each one turns a few real tasks into as many as you want."),
    list,
  ];
}

function gallery(route) {
  const picture = plot("Real tasks beside generated ones");
  const stray = h("input", { type: "range", name: "stray", min: 0, max: 2, step: 0.1, value: 1 });
  const shown = h("output", { class: "hint" });
  let seed = 0;
  const draw = () => {
    shown.value = `Stray ${stray.value}, seed ${seed}`;
    picture.draw(`${route}/plots/tasks${query({ seed, stray: stray.value })}`);
  };
  const redraw = () => draw((seed += 1));
  stray.addEventListener("change", draw);
  draw();
  const again = h("button", { type: "button", class: "primary", onclick: redraw }, "Draw again");
  const tools = h("div", { class: "actions" }, again, field("How far to stray", stray), shown);
  return card("Real and generated tasks", tools, picture);
}

export async function upsampler({ id }) {
  const route = `/upsamplers/${id}`;
  const upsampler = await get(route);
  const { info, job } = upsampler;
  const errors = h("div");
  const actions = [downloadButton, deleteButton].map((make) =>
    make("/upsamplers", upsampler, errors),
  );
  const about = facts({
    Generates: `${words(info.example.problem)}, ${exampleForm(info.example)}`,
    Ways: info.ways,
    "Shots and queries": `${info.shots} and ${info.queries}${info.fixed_size ? ", fixed" : ", or as asked"}`,
    "Needs a patch": info.needs_patch ? "Yes" : "No",
    "Holds real examples": info.holds_examples ? "Yes" : "No",
    Size: bytes(upsampler.size),
  });
  return [
    heading(
      info.name ?? `${words(info.kind)} up-sampler`,
      id,
      job && link(`/jobs/${job}`, "Its job", "button"),
      actions,
    ),
    errors,
    card(null, about, hint(info.description)),
    qualityCard(info.quality),
    gallery(route),
    card(
      "Where generated tasks lie",
      plot("A map on which similar tasks lie close together", `${route}/plots/map`),
    ),
    upsampleSnippets(upsampler),
  ];
}

import { get, query } from "../api.js";
import { h, region } from "../dom.js";
import { count, duration, episodeName, moment, score, sentence } from "../format.js";
import { methodName } from "../methods.js";
import { plot } from "../plot.js";
import { active, controls, dataName, listing, live } from "../resources.js";
import { membersCard, qualityCard, resultCard } from "../scores.js";
import {
  alert,
  badge,
  card,
  code,
  empty,
  facts,
  heading,
  hint,
  link,
  warnings,
} from "../widgets.js";

const REDRAW_MS = 4000;
const PHASES = {
  preparing: "Preparing",
  upsampler: "Fitting the up-sampler",
  training: "Training",
  folds: "Cross-validating",
  evaluating: "Evaluating",
};

export async function jobs(page) {
  const list = await listing(page, "/jobs", {
    header: ["Job", "Data", "State", "Score", "Submitted"],
    row: async (job) => [
      link(`/jobs/${job.id}`, job.spec.name ?? methodName(job.spec)),
      await dataName(job.spec.data),
      [badge(job.state), job.state === "running" && progressBar(job.progress)],
      job.result?.mean != null ? score(job.result, job.result.metric) : "—",
      moment(job.created_at),
    ],
    whenEmpty: empty(
      "No jobs yet",
      "Upload a table or a zip of photos, or see how it works on twelve sine waves.",
      link("/datasets", "Upload data", "button primary"),
      link("/jobs/new", "Try sine waves", "button"),
    ),
  });
  const about =
    "Each job trains a learner, an up-sampler or both, and scores them on held-out tasks.";
  return [heading("Jobs", about, link("/jobs/new", "New job", "button primary")), list];
}

function progressBar(progress) {
  const known = progress?.steps ? { value: progress.step, max: progress.steps } : {};
  return h("progress", { "aria-label": "Progress", ...known });
}

function status({ state, progress, waiting, error }) {
  if (error && state === "failed") return alert(error);
  if (state === "succeeded") return null;
  if (state === "cancelled")
    return card(null, hint("Cancelled. Resume it to carry on from its last checkpoint."));
  if (state === "queued") return card("Queued", progressBar(), hint(sentence(waiting ?? "")));
  const details = [
    progress?.steps &&
      (progress.phase === "folds"
        ? `${progress.step} of ${progress.steps} fits done`
        : `Step ${count(progress.step)} of at most ${count(progress.steps)}`),
    progress?.seconds_left != null && `about ${duration(progress.seconds_left)} left`,
  ];
  return card(
    PHASES[progress?.phase ?? "preparing"],
    progressBar(progress),
    hint(details.filter(Boolean).join(" · ")),
  );
}

function overview(job, data) {
  const { episode, seed } = job.spec;
  const seconds =
    job.finished_at &&
    (new Date(job.finished_at) - new Date(job.started_at ?? job.finished_at)) / 1000;
  const { dataset } = job.spec.data;
  const all = facts({
    State: badge(job.state),
    Data: dataset ? link(`/datasets/${dataset}`, data) : data,
    Episode: episodeName(episode),
    Seed: seed,
    Took: seconds ? duration(seconds) : null,
    "Part of": job.comparison && link(`/comparisons/${job.comparison}`, "A comparison"),
  });
  return card(null, all, warnings(job.warnings));
}

export async function job(page) {
  const route = `/jobs/${page.id}`;
  const errors = h("div");
  const [top, progress, result, pictures] = [region(), region(), region(), region()];
  const curve = plot("Training loss and validation score by step");
  const curveCard = card("Learning curve", curve);
  let drawn = { at: 0 };
  let spec;
  const refresh = await live(page, errors, async () => {
    const job = await get(route);
    const data = await dataName((spec = job.spec).data);
    top.show([job.state, job.upsampler, job.model], () => [
      heading(
        spec.name ?? methodName(spec),
        job.id,
        job.upsampler && link(`/upsamplers/${job.upsampler}`, "Generate tasks", "button primary"),
        job.model && link(`/models/${job.model}`, "Use the model", "button"),
        controls("/jobs", job, errors, () => refresh()),
      ),
      errors,
      overview(job, data),
    ]);
    progress.show([job.state, job.progress, job.waiting], () => status(job));
    result.show(
      job.result,
      () =>
        job.result && [
          resultCard(job.result, methodName(spec)),
          membersCard(job.result),
          qualityCard(job.result.quality),
        ],
    );
    pictures.show([job.upsampler, job.model], () => [
      job.upsampler &&
        card(
          "Real and generated tasks",
          plot("Real tasks beside generated ones", `/upsamplers/${job.upsampler}/plots/tasks`),
        ),
      job.model &&
        card("Before and after adapting", plot("The fit to held-out tasks", `${route}/plots/fit`)),
    ]);
    curveCard.hidden = !(job.result ? job.result.curve.length : job.progress?.phase === "training");
    const due = job.state !== drawn.state || (!curve.ariaBusy && Date.now() - drawn.at > REDRAW_MS);
    if (!curveCard.hidden && due) {
      drawn = { at: Date.now(), state: job.state };
      curve.draw(`${route}/plots/learning`);
    }
    return active(job);
  });
  const again = link(`/jobs/new${query({ like: page.id })}`, "Edit as a new job", "button");
  const resolved = h(
    "details",
    {},
    h("summary", {}, "The spec, with every default filled in"),
    code("Spec", JSON.stringify(spec, null, 2)),
    again,
  );
  return [top, progress, result, curveCard, pictures, card(null, resolved)];
}

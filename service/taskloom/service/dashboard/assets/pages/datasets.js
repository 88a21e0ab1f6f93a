import { get, query, upload } from "../api.js";
import { h, fill } from "../dom.js";
import { bytes, count, exampleForm, moment, words } from "../format.js";
import { deleteButton, go, listing } from "../resources.js";
import { chosenRoles, complete, rolesForm } from "../roles.js";
import {
  alert,
  attempt,
  card,
  facts,
  field,
  heading,
  hint,
  link,
  table,
  warnings,
} from "../widgets.js";

export async function datasets(page) {
  const list = await listing(page, "/datasets", {
    header: ["File", "Holds", "Rows", "Size", "Uploaded"],
    row: ({ id, name, summary, size, created_at }) => [
      link(`/datasets/${id}`, name),
      holds(summary),
      count(summary.rows),
      bytes(size),
      moment(created_at),
    ],
    whenEmpty: hint("Nothing has been uploaded yet."),
  });
  return [heading("Data", "Tables, folders of photos and ready-made tasks."), uploader(), list];
}

function holds({ tasks, classes, header }) {
  if (classes) return `${count(classes)} classes`;
  return tasks ? `${count(tasks)} tasks` : `${count(header.length)} columns`;
}

function uploader() {
  const status = h("div");
  const input = h("input", { type: "file", name: "file", required: true });
  const encoding = h("input", { type: "text", name: "encoding", placeholder: "UTF-8" });
  const level = h("input", { type: "number", name: "class_level", min: 1 });
  const send = async () => {
    const progress = h("progress", { "aria-label": "Upload" });
    const text = hint("Uploading…");
    fill(status, progress, text);
    const roles = { encoding: encoding.value.trim(), class_level: level.value };
    const { id } = await upload(input.files[0], roles, (share) => {
      progress.value = share;
      if (share === 1) fill(text, "Reading the file…");
    });
    go(`/datasets/${id}`);
  };
  const help =
    "CSV, TSV, Parquet or Excel; a zip with a folder of images for each class; or tasks as safetensors.";
  const submit = h("button", { class: "primary" }, "Upload");
  const fields = [
    field("File", input, help),
    field("Text encoding", encoding, "For a CSV file or a zip's names, such as windows-1252."),
    field("Class folder level", level, "For a zip with nested folders. The top is 1."),
  ];
  return card(
    null,
    h(
      "form",
      { onsubmit: attempt(status, send) },
      h("div", { class: "upload" }, fields),
      status,
      submit,
    ),
  );
}

export async function dataset({ id }) {
  const dataset = await get(`/datasets/${id}`);
  const errors = h("div");
  const reading = h("div", { class: "region" });
  const train = link(`/jobs/new${query({ dataset: id })}`, "Train on this data", "button primary");
  let latest;
  async function read() {
    const mine = (latest = Symbol());
    const roles = chosenRoles(dataset);
    const changed = complete(dataset) && Object.keys(roles).length;
    train.hidden = true;
    reading.ariaBusy = "true";
    const found = changed
      ? await get(`/datasets/${id}/summary${query(roles)}`).catch((error) => error)
      : dataset;
    if (mine !== latest) return;
    fill(reading, found instanceof Error ? alert(found) : summaryCards(found)).ariaBusy = null;
    train.hidden = !found.summary?.example;
  }
  read();
  const about = `${bytes(dataset.size)}, uploaded ${moment(dataset.created_at)} · ${id}`;
  return [
    heading(dataset.name, about, train, deleteButton("/datasets", dataset, errors)),
    errors,
    dataset.summary.header.length > 0 && card("Column roles", rolesForm(dataset, read)),
    reading,
  ];
}

function summaryCards({ summary, warnings: lines }) {
  const { example, sizes, smallest, largest, dropped } = summary;
  const [unit, units] = summary.classes ? ["class", "Classes"] : ["task", "Tasks"];
  const overview = facts({
    Problem: example && words(example.problem),
    Examples: count(summary.rows),
    [units]: count(summary.classes ?? summary.tasks),
    [`Examples in a ${unit}`]:
      smallest === largest ? count(smallest) : `${count(smallest)} to ${count(largest)}`,
    Groups: count(summary.groups),
    Domains: summary.domains.join(", "),
    "Each example": example && exampleForm(example),
  });
  const leftOut = Object.entries(dropped).map(([reason, rows]) => [words(reason), count(rows)]);
  const inputs = (example?.columns ?? []).map(({ name, kind, categories, missing }) => [
    name,
    categories.length ? `Category (${categories.length})` : words(kind),
    count(missing),
  ]);
  const chips = Object.entries(sizes).map(([name, rows]) =>
    h("li", {}, name, " ", h("small", {}, rows)),
  );
  const scrolling = (content) => h("div", { class: "scrolling", tabindex: 0 }, content);
  return [
    card(
      "Summary",
      overview,
      !example && hint("Choose the roles above to see the tasks or classes."),
      warnings(lines),
      leftOut.length > 0 && table(["Left out", "Count"], leftOut),
    ),
    h(
      "div",
      { class: "columns" },
      inputs.length > 0 && card("Inputs", scrolling(table(["Column", "Kind", "Missing"], inputs))),
      chips.length > 0 &&
        card(`${units} and their sizes`, scrolling(h("ul", { class: "chips" }, chips))),
    ),
  ];
}

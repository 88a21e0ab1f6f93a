// Lines to copy, which call a stored up-sampler or model.

import { address, key } from "./api.js";
import { card, code } from "./widgets.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(path, body) {
  return [
    `curl ${quoted(address(path))}`,
    key.get() && '-H "Authorization: Bearer $TASKLOOM_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${body}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

function python(...lines) {
  const keyed = key.get() ? "  # reads TASKLOOM_API_KEY" : "";
  const client = `client = Client(${JSON.stringify(address("/").slice(0, -1))})${keyed}`;
  return ["from taskloom.sdk import Client", "", client, ...lines].join("\n");
}

export function upsampleSnippets({ id, job, info }) {
  const request = { upsampler: id, count: 16, seed: 0 };
  const patch = job ? `client.jobs.get("${job}").tasks(count=8)` : "...  # some of your own tasks";
  const lines = info.needs_patch
    ? [`patch = ${patch}`, `tasks = client.upsample("${id}", patch, count=16, seed=0)`]
    : [`tasks = client.upsample("${id}", count=16, seed=0)`];
  const body = info.needs_patch
    ? `"$(jq -c ${quoted(`. + ${JSON.stringify(request)}`)} patch.json)"  # patch.json: {"tasks": [...]}`
    : quoted(JSON.stringify(request));
  return card("Call it", code("Python", python(...lines)), code("curl", curl("/upsample", body)));
}

export function predictSnippets({ id, info: { example } }) {
  const cells = { number: 0, date: "2024-01-31", molecule: "CCO", text: "Some words" };
  const row = example.columns.map((c) => cells[c.kind] ?? c.categories[0]);
  const [first = "a", second = "b"] = example.target_column?.categories ?? [];
  const y = example.problem === "regression" ? [0.5, 1.5] : [first, second];
  const small = row.length && row.length <= 8;
  const body = small
    ? quoted(JSON.stringify({ model: id, support: { x: [row, row], y }, x: [row] }))
    : `@request.json  # {"model": "${id}", "support": {"x": [...], "y": [...]}, "x": [...]}`;
  const call = `prediction = client.predict("${id}", support_x, support_y, x)`;
  return card("Call it", code("Python", python(call)), code("curl", curl("/predict", body)));
}

// Which column of a table does what. The choice is kept in this browser, for each data set.

import { h } from "./dom.js";
import { choices, field, select } from "./widgets.js";

const ROLES = {
  regression: [
    ["task", "Task", "Names the task that each row belongs to."],
    ["target", "Target", "The number to predict."],
    ["group", "Group", "Optional. Related tasks stay on one side of the split."],
  ],
  classification: [
    ["label", "Label", "Names the class of each row."],
    ["group", "Group", "Optional. Related classes stay on one side of the split."],
    ["domain", "Domain", "Optional. For episodes across domains."],
  ],
  shared_labels: [
    ["task", "Assay", "Names the assay, or other task, that each row belongs to."],
    ["label", "Outcome", "The label to predict, such as active or inactive."],
    ["group", "Group", "Optional. Related tasks stay on one side of the split."],
  ],
};

const STRINGS = { molecule: "Columns of SMILES", text: "Columns of free text" };

export const chosenRoles = ({ id }) => JSON.parse(localStorage.getItem(`roles/${id}`)) ?? {};

/** Calls `onChange` whenever `chosenRoles` has changed. */
export function rolesForm(dataset, onChange) {
  const { header, example } = dataset.summary;
  const roles = { ...dataset.roles, ...chosenRoles(dataset) };
  const columns = [["", "—"], ...header.map((name) => [name, name])];
  const sections = Object.entries(ROLES).map(([problem, fields]) => {
    const pickers = fields.map(([role, label, help]) => {
      const picker = select(role, columns, roles[role]);
      picker.id = `${problem}-${role}`;
      return field(label, picker, help);
    });
    return h("fieldset", { class: "fields", name: problem }, pickers);
  });
  const labelled = roles.task ? "shared_labels" : "classification";
  const problem = example?.problem ?? (roles.label ? labelled : "regression");
  const kinds = [
    { value: "regression", text: "A number (regression)" },
    { value: "classification", text: "A class (classification)" },
    { value: "shared_labels", text: "The same labels in every task" },
  ].map((kind) => ({
    ...kind,
    checked: kind.value === problem,
    disabled: !!example && kind.value !== problem,
  }));
  const unused = header.map((name) => ({
    value: name,
    text: name,
    checked: roles.ignore?.includes(name),
  }));
  const types = typeof roles.types === "string" ? JSON.parse(roles.types) : (roles.types ?? {});
  const typed = (type) =>
    header.map((name) => ({ value: name, text: name, checked: types[name] === type }));
  const form = h(
    "form",
    {},
    choices("What do you want to predict?", "radio", "problem", kinds),
    sections,
    h(
      "details",
      {},
      h("summary", {}, "Leave columns out"),
      choices("Columns to ignore", "checkbox", "ignore", unused),
    ),
    h(
      "details",
      {},
      h("summary", {}, "Molecules and text"),
      Object.entries(STRINGS).map(([type, legend]) =>
        choices(legend, "checkbox", type, typed(type)),
      ),
    ),
  );
  const showProblem = () => {
    for (const s of sections) s.hidden = s.disabled = s.name !== form.elements.problem.value;
  };
  form.addEventListener("change", () => {
    showProblem();
    const values = new FormData(form);
    const picked = [...values].filter(
      ([name, value]) => value && !["problem", "ignore", ...Object.keys(STRINGS)].includes(name),
    );
    const ignore = values.getAll("ignore");
    const chosen = { ...Object.fromEntries(picked), ...(ignore.length && { ignore }) };
    const stated = [
      ...Object.entries(dataset.roles.types).filter(([, type]) => !(type in STRINGS)),
      ...[...values].filter(([type]) => type in STRINGS).map(([type, name]) => [name, type]),
    ];
    // As JSON, which both a query and a spec take.
    if (stated.length) chosen.types = JSON.stringify(Object.fromEntries(stated));
    localStorage.setItem(`roles/${dataset.id}`, JSON.stringify(chosen));
    onChange();
  });
  showProblem();
  return form;
}

/** Whether the roles say enough to train on. */
export function complete(dataset) {
  const { task, target, label } = chosenRoles(dataset);
  return Boolean(dataset.summary.example || label || (task && target));
}

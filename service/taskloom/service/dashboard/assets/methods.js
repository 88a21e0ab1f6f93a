// The methods on offer and their names, read from the spec's own schema.

import { get } from "./api.js";

const schema = await get("/assets/experiment.schema.json");

function choices(section) {
  const { discriminator } = section.anyOf?.[0] ?? section.items ?? section;
  return Object.entries(discriminator.mapping).map(([kind, reference]) => {
    const about = schema.$defs[reference.split("/").at(-1)].description;
    const cited = about.match(/^(.+?) \(/);
    return { kind, about, name: cited?.[1] ?? (kind === "none" ? "None" : kind) };
  });
}

export const learners = choices(schema.properties.learner);
export const backbones = choices(schema.properties.backbone);
export const augmenters = choices(schema.properties.augment);
export const regularizers = choices(schema.properties.regularizers);

/** A kind's name, or its initials where the name is long. */
export function shortName(kind) {
  const twin = kind.match(/^(.+)_on_real_tasks$/);
  if (twin) return `${shortName(twin[1])}, on real tasks alone`;
  const { name = kind } =
    [...learners, ...augmenters, ...regularizers].find((m) => m.kind === kind) ?? {};
  return name.includes(" ") ? kind.toUpperCase() : name;
}

/** Such as "R2-D2 + ATU + CM". */
export function methodName(spec) {
  const parts = [spec.learner, spec.augment, ...spec.regularizers];
  const kinds = parts.map((part) => part?.kind).filter((kind) => kind && kind !== "none");
  return kinds.map(shortName).join(" + ");
}

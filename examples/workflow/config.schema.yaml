$schema: "http://json-schema.org/draft-07/schema#"
type: object
required: [data, model, genotypes]
additionalProperties: false
properties:
  data: {type: string}
  model: {type: string}
  pedigree: {type: string}
  matrices: {type: object, additionalProperties: {type: string}, default: {}}
  genotypes: {type: array, items: {type: string}, minItems: 1}
  fit_options: {type: array, items: {type: [string, number]}, default: []}
  scan_options: {type: array, items: {type: [string, number]}, default: []}
  shards: {type: integer, minimum: 1, default: 10}
  threads: {type: integer, minimum: 1, default: 1}
  plots: {type: array, items: {enum: [manhattan, qq]}, default: [manhattan, qq]}
  out: {type: string, default: results}
  fammm: {type: string, default: fammm}

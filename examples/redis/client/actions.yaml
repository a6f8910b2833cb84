put:
  description: Writes a key to the primary.
  params:
    key: { type: string }
    value: { type: string }
    replicas:
      { type: integer, minimum: 0, default: 0, description: How many replicas must have it before the action ends. }
  required: [key, value]
  additionalProperties: false
get:
  description: Reads a key from the primary.
  params:
    key: { type: string }
  required: [key]
  additionalProperties: false

migrate:
  description: Raises the schema's version by one.

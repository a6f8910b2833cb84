options:
  greeting: {type: string, default: Hello, description: Shown in the unit's status.}

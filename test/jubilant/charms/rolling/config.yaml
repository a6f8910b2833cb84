options:
  pause-after-unit-refresh: {type: string, default: first, description: "all, first or none."}

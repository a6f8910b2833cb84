report:
  description: Gives what the charm has seen.
  params:
    fail: {type: boolean, default: false}

pre-refresh-check:
  description: Says whether a refresh may start.
resume-refresh:
  description: Lets the next unit refresh.
  params:
    check-health-of-refreshed-units: {type: boolean, default: true}

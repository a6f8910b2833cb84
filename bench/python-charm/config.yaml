options:
  round:
    type: int
    default: 0

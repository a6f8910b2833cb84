options:
  greeting: {type: string, default: hello}
  ratio: {type: float, default: 0.5}
  admin: {type: secret}

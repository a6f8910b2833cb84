options:
  greeting: {type: string, default: hello, description: Shown in its status.}
  port: {type: int, default: 5432, description: The port to open.}
  ratio: {type: float, description: Has no default.}
  fail: {type: boolean, default: false, description: Makes config-changed fail.}
  busy: {type: int, default: 0, description: How many seconds config-changed works before it sets any status.}

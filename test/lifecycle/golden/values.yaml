- metadata:
    name: value.m.web.0.d35c416a85b807e9b5384915d6ebb4a9.1
    namespace: hookline-state
    labels:
      hookline.dev/state: value
      hookline.dev/model: m
  type: hookline.dev/value
  immutable: true
  keys:
    - parts
    - part.gz
  parts: "2"
- metadata:
    name: value.m.web.0.d35c416a85b807e9b5384915d6ebb4a9.0
    namespace: hookline-state
    labels:
      hookline.dev/state: value
      hookline.dev/model: m
  type: hookline.dev/value
  immutable: true
  keys:
    - parts
    - part.gz
  parts: "2"

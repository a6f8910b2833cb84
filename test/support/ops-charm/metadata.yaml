name: probe
summary: Uses much of ops, and reports what it saw
description: A charm for tests.
containers:
  web:
    resource: web-image
    mounts:
      - {storage: data, location: /srv}
resources:
  web-image: {type: oci-image}
storage:
  data: {type: filesystem}
provides:
  offer: {interface: probe}
requires:
  need: {interface: probe}
peers:
  peers: {interface: probe-peers}

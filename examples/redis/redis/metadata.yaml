name: redis
summary: Redis, with one primary and any number of replicas
description: An example of an ops charm that drives its workload through Pebble.
assumes: [k8s-api]
charm-user: non-root
containers:
  redis:
    resource: redis-image
    uid: 999
    gid: 999
    mounts:
      - { storage: data, location: /data }
resources:
  redis-image:
    type: oci-image
    upstream-source: docker.io/library/redis:7
storage:
  data: { type: filesystem, minimum-size: 100M }
provides:
  redis: { interface: redis-example }
peers:
  replicas: { interface: redis-example-peers }

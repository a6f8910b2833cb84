name: db
summary: Provides a relation, and has a workload, storage and an option of each type.
containers:
  store:
    resource: image
    mounts: [{storage: data, location: /data}]
resources:
  image: {type: oci-image}
storage:
  data: {type: filesystem, location: /srv/data}
provides:
  db: {interface: sql}
peers:
  replicas: {interface: db-replicas}

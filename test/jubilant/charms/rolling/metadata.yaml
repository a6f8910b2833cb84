name: rolling
summary: Refreshes one unit at a time, with the real charm-refresh. It is packed as two versions.
containers:
  workload: {resource: image}
resources:
  image: {type: oci-image, upstream-source: "@IMAGE@"}
peers:
  refresh-v-three: {interface: refresh}

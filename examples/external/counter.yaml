# A plain Deployment that uses the Redis charm of examples/redis. Apply it in that model's namespace.
apiVersion: hookline.dev/v1alpha1
kind: Relation
metadata:
  name: counter-redis
spec:
  endpoints: ["redis:redis"]
  external:
    name: counter
    secretName: counter-redis
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: counter
spec:
  selector:
    matchLabels: {app: counter}
  template:
    metadata:
      labels: {app: counter}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: counter
          image: docker.io/library/redis:7
          command:
            - sh
            - -c
            - |
              until starts=$(redis-cli -e -h "$HOST" -p "$PORT" INCR starts); do sleep 1; done
              echo "starts: $starts"
              exec sleep infinity
          # The container does not start until the charm has answered with all three.
          env:
            - name: HOST
              valueFrom: {secretKeyRef: {name: counter-redis, key: host}}
            - name: PORT
              valueFrom: {secretKeyRef: {name: counter-redis, key: port}}
            - name: REDISCLI_AUTH
              valueFrom: {secretKeyRef: {name: counter-redis, key: password}}

name: client
summary: Writes and reads keys in Redis
description: An example of an ops charm that is granted its password as a secret.
charm-user: non-root
requires:
  redis: { interface: redis-example, limit: 1 }

#!/usr/bin/env bash
# `npm run test:oldest`: the main scenarios, on a cluster of their own with the oldest Kubernetes and Helm that the
# manual allows. Arguments are vitest's filters, and take the place of these.
set -euo pipefail
export HOOKLINE_CLUSTER_NAME=oldest

scenarios=(
  test/cluster/{hook-order,actions,secrets,redis-example}.test.ts # Charms
  test/cluster/{storage,removal,pods,expose}.test.ts              # Kubernetes' objects
  test/cluster/{pod-controls,quotas,disruptions}.test.ts          # Fields that are newer
  test/cluster/{trust,isolation}.test.ts                          # Tokens, RBAC and admission policies
  test/cluster/{uninstall,gitops/chart,gitops/upgrade}.test.ts    # Hookline's chart
  test/long/oldest.test.ts
)
[ $# != 0 ] || set -- "${scenarios[@]}"
exec node scripts/with-cluster.ts vitest run "$@"

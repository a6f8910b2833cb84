# Installs Hookline, then the shop. Point url at your own repository, and image.repository at your own registry.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: hookline
  namespace: flux-system
spec:
  interval: 5m
  url: https://git.example.org/platform/hookline.git
  ref: {branch: main}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: hookline
  namespace: flux-system
spec:
  interval: 30m
  releaseName: hookline
  targetNamespace: hookline-system
  install: {createNamespace: true}
  chart:
    spec:
      chart: charts/hookline
      sourceRef: {kind: GitRepository, name: hookline}
  values:
    image: {repository: registry.example.org/hookline}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 30m
  timeout: 15m
  dependsOn: [{name: hookline}]
  releaseName: shop
  targetNamespace: shop
  install: {createNamespace: true}
  chart:
    spec:
      chart: examples/gitops/chart
      # A changed charm is a new release, whatever Chart.yaml says.
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: hookline}
  values:
    greeting: Hello from Flux

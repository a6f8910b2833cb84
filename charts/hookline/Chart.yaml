apiVersion: v2
name: hookline
description: Runs unmodified Juju charms on Kubernetes, with no Juju controller
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [juju, charms, operator]

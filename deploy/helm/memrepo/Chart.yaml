apiVersion: v2
name: memrepo
description: Memory for agent platforms. The four services, around a NATS cluster that is installed apart.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"

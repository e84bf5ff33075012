apiVersion: v2
name: podline
description: Records what happens to every container, draws it on one time axis, and says why it happened.
type: application
version: 0.1.0
appVersion: latest
kubeVersion: ">=1.25.0-0"

apiVersion: v2
name: parley
description: Coding agents where a team talks, each conversation in a Pod of its own
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"

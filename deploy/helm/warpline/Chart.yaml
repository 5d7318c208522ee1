apiVersion: v2
name: warpline
description: Profiles CUDA programs on GPU nodes, with a server and an agent on each node
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"

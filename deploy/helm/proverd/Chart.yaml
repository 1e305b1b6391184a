apiVersion: v2
name: proverd
description: A gRPC daemon that makes and verifies zero-knowledge proofs
type: application
version: 0.2.0
appVersion: 0.2.0
# For the sleep before a stop, since the image has no shell.
kubeVersion: ">=1.30.0-0"

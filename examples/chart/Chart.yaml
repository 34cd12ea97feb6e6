apiVersion: v2
name: agent
description: A warm pool that its team owns, and sandbox-rollout guards.
version: 1.0.0

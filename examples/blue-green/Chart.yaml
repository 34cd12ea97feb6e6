apiVersion: v2
name: blue-green
description: An application that must match its sandboxes, upgraded by one `helm upgrade`.
version: 1.0.0

# The projects that the operator is built on, for Deckhouse's list of open source software.
- id: addon-operator
  name: addon-operator
  link: https://github.com/flant/addon-operator
  description: Runs the module's hooks.
  license: Apache License 2.0
  version: 1.17.9

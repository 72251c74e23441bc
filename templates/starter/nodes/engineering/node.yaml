# yaml-language-server: $schema=../../schemas/node.schema.json
#
# Nesting is the tree: each folder below this one inherits its settings.
kind: department
id: engineering
name: Engineering

# yaml-language-server: $schema=schemas/tenant.schema.json
#
# The top of the tree: what is set here reaches every repo. A lower level may change an `open`
# setting, may only add to an `extendable` one, and cannot change a `locked` one.
id: "my-company"
default_node: engineering # for repos that no node lists

settings:
  standards: { mode: extendable, add: [git, security, testing] }
  skills: { mode: open, add: [fix-bug] }
  commands: { mode: open, add: [pull-request] }
  agents: { mode: open, add: [reviewer] }

  # Teams can add bundles, but cannot take these away. Also in policies/, and off until you list
  # them: cloud, databases, publishing.
  policies: { mode: locked, bundles: [guard] }

  # Simple rules need no Rego.
  permissions:
    mode: extendable
    ask: ["Bash(gh repo delete:*)"]

  # What happens to a command that no rule matched: allow leaves it to the harness's own prompt.
  default_decision: { mode: extendable, value: allow }

  # Shown with every ask and deny.
  # help_url: { mode: open, value: "https://wiki.example.com/coding-agents" }

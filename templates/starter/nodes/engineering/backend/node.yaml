# yaml-language-server: $schema=../../../schemas/node.schema.json
kind: team
id: backend
name: Backend
repos: # any spelling of the remote will do
  - github.com/your-org/api

settings:
  standards: { add: [database-migrations] }
  # Try a bundle before enforcing it: `tempa log` shows what it would have stopped.
  policies: { observe: [databases] }

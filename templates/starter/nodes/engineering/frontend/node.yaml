# yaml-language-server: $schema=../../../schemas/node.schema.json
kind: team
id: frontend
name: Frontend
repos:
  - github.com/your-org/website

settings:
  standards: { add: [accessibility] }

# yaml-language-server: $schema=plan.schema.json
# A short gate for each commit: do the operations work when they are used as documented?
version: 2
strategies:
  - name: nominal
    kind: nominal
    share: 75
    adapt: true
    sources: &sources
      - source: enum
      - weighted: {dictionaries: 22, plugins: 14, traffic: 14, observed: 25, learned: 15, example: 4, default: 2, random: 4}
  - {name: sequences, kind: sequences, share: 25, adapt: true, sources: *sources}

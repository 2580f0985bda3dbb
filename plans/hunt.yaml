# yaml-language-server: $schema=plan.schema.json
# For a budget of many minutes. Reach levels off early, so most of the time goes to breaking things.
version: 2
strategies:
  - name: nominal
    kind: nominal
    share: 20
    adapt: true
    sources: &sources
      - source: enum
      - weighted: {dictionaries: 22, plugins: 14, traffic: 14, observed: 25, learned: 15, example: 4, default: 2, random: 4}
  - {name: mutation, kind: mutation, share: 45, adapt: true, sources: *sources}
  - {name: sequences, kind: sequences, share: 15, adapt: true, sources: *sources}
  - {name: fuzzing, kind: fuzzing, share: 20, adapt: true, sources: *sources}

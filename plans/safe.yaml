# yaml-language-server: $schema=plan.schema.json
# Only methods that should change nothing, for an API whose data must stay as it is.
version: 2
strategies:
  - name: nominal
    kind: nominal
    share: 50
    adapt: true
    sources: &sources
      - source: enum
      - weighted: {dictionaries: 22, plugins: 14, traffic: 14, observed: 25, learned: 15, example: 4, default: 2, random: 4}
  - {name: mutation, kind: mutation, share: 40, adapt: true, sources: *sources}
  - {name: fuzzing, kind: fuzzing, share: 10, adapt: true, sources: *sources}
operations:
  methods: [GET, HEAD, OPTIONS, TRACE]

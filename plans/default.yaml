# restest's default plan. Copy it, change it, and give it back with --plan.
version: 2
strategies:
  # Requests that are meant to work. They reach operations and make the things that others need.
  - name: nominal
    kind: nominal
    share: 55
    # Weights are a starting point: each place shifts them toward what the API accepts.
    adapt: true
    sources: &sources
      # Where the document has a closed list, nothing else can be right.
      - source: enum
      # A source with nothing to say passes its weight to the others.
      - weighted:
          dictionaries: 22
          plugins: 14
          traffic: 14
          observed: 25
          learned: 15
          example: 4
          default: 2
          random: 4

  # An accepted request with one thing changed, so that what happens next is down to that change.
  - name: mutation
    kind: mutation
    share: 30
    adapt: true
    sources: *sources

  # A creation, then fixed steps about the thing created: read it back, delete it twice, and so on.
  - name: sequences
    kind: sequences
    share: 10
    adapt: true
    sources: *sources

  # Awkward values everywhere at once.
  - name: fuzzing
    kind: fuzzing
    share: 5
    sources: *sources

name: harness

on: [pull_request, merge_group]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
@INSTALL@
      - name: Verify
        env:
          # In a merge queue, the base includes the pull requests that are ahead of this one.
          BASE: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
        run: harness verify --base "$BASE"

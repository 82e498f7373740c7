name: harness

on: pull_request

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
          BASE: ${{ github.base_ref }}
        run: harness verify --base "origin/$BASE"

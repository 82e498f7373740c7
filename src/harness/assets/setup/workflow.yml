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
      - uses: astral-sh/setup-uv@v7
@TOOLS@
      - name: Install the harness
        env:
          HARNESS_SOURCE: @SOURCE@
        run: |
          case "$HARNESS_SOURCE" in
            git+*://* | https://* | ./* | /*) uv tool install -- "$HARNESS_SOURCE" ;;
            *) echo "::error::Set the repository variable HARNESS_SOURCE to a git URL or a path."; exit 1 ;;
          esac
      - name: Verify
        env:
          BASE: ${{ github.base_ref }}
        run: harness verify --base "origin/$BASE"

name: harness workers

on: workflow_dispatch

permissions:
  contents: write
  pull-requests: write

jobs:
  work:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        # The workers share out the approved tasks themselves, by claims on the remote.
        worker: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
@INSTALL@
      - name: Install the agent
        run: npm install --global @anthropic-ai/claude-code@2.1.358
      - name: Work through the approved tasks
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # CI waits for a person's approval on a pull request that the workflow's own token opened.
          GH_TOKEN: ${{ secrets.HARNESS_PR_TOKEN || github.token }}
        run: |
          git config user.name "harness worker"
          git config user.email "harness@localhost"
          harness run --all --finish

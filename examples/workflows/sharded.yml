name: VerifyBot
on:
  pull_request:
  merge_group:
  push:
    branches: [main] # The default branch. Its runs save the test map, which pull requests restore.

permissions: {}

jobs:
  shard:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install .
      - uses: OWNER/verifybot@main
        id: verifybot
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: verifybot-${{ matrix.shard }}
          path: ${{ steps.verifybot.outputs.report }}
          overwrite: true

  # Make this job the required check. It fails if a shard is missing.
  verdict:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      checks: write # Optional: a check run.
      pull-requests: write # Optional: one comment.
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: verifybot-*
          path: ${{ runner.temp }}/reports
      - uses: OWNER/verifybot@main
        with:
          reports: ${{ runner.temp }}/reports

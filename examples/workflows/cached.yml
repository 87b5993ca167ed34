name: VerifyBot
on:
  pull_request:
  push:
    branches: [main] # Every pull request can read the cache that main saves.

permissions: {}

jobs:
  verifybot:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # Optional: a check run.
      pull-requests: write # Optional: one comment.
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install .
      - uses: actions/cache/restore@v6
        id: cache
        with:
          path: .git/verifybot
          key: verifybot-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: verifybot-${{ runner.os }}-
      - uses: OWNER/verifybot@main
        with:
          groq-api-key: ${{ secrets.GROQ_API_KEY }} # Optional.
      # A separate step, because actions/cache saves nothing when the job fails.
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() }}
        with:
          path: .git/verifybot
          key: ${{ steps.cache.outputs.cache-primary-key }}

name: VerifyBot
on:
  pull_request:
  merge_group:
  push:
    branches: [main] # The default branch. Its runs save the test map, which pull requests restore.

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
      # If the project has dependencies, install them here, as you do for its tests.
      - uses: OWNER/verifybot@main
        with:
          groq-api-key: ${{ secrets.GROQ_API_KEY }} # Optional.
          suggest-fixes: true # After a failure, look for a repair.

name: VerifyBot
description: Tests the Python functions that a change touches, and fails with an input that proves the bug.
branding:
  icon: check-circle
  color: green

inputs:
  groq-api-key:
    description: Lets a model write more properties. The built-in engine needs no key.
    default: ""
  github-token:
    description: Fetches the base commit, and posts the check run and the comment where it may.
    default: ${{ github.token }}
  model:
    description: The model that writes properties, or "off".
    default: ""
  python:
    description: The interpreter in which the project is installed. Usually it is found.
    default: ""
  working-directory:
    description: The project's folder. Only changes inside it are checked.
    default: "."
  fail-on:
    description: What fails the job. One of violation, change, unverified, never.
    default: ""
  budget:
    description: Seconds for the check, which ends sooner when nothing is left. Building the test map gets as many.
    default: "300"
  cache:
    description: Whether to carry the test map from the default branch to other runs, in GitHub's cache.
    default: "true"
  pass-env:
    description: Variables of the job to pass on to the tested code, separated by commas.
    default: ""
  allow-connect:
    description: Loopback ports or socket paths that tests may reach, separated by commas.
    default: ""
  comment:
    description: Whether to keep one comment on the pull request.
    default: "true"
  shard:
    description: I/N, to check only part I of N of the functions.
    default: ""
  reports:
    description: A folder of JSON reports from shards, to merge and publish in place of testing.
    default: ""
  suggest-fixes:
    description: Whether to look for a verified repair and offer it in the summary and as a suggestion. Nothing is pushed.
    default: "false"

outputs:
  result:
    description: One of failed, review, unverified, passed, error.
    value: ${{ steps.publish.outputs.result }}
  functions:
    description: How many functions the change touches.
    value: ${{ steps.publish.outputs.functions }}
  failed:
    description: How many have a finding that blocks.
    value: ${{ steps.publish.outputs.failed }}
  review:
    description: How many have advice only.
    value: ${{ steps.publish.outputs.review }}
  passed:
    description: How many passed.
    value: ${{ steps.publish.outputs.passed }}
  unverified:
    description: How many could not be checked.
    value: ${{ steps.publish.outputs.unverified }}
  skipped:
    description: How many were left out on purpose.
    value: ${{ steps.publish.outputs.skipped }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.publish.outputs.report }}

# Separate steps, so that no process holds the token while the tested code runs.
# -I keeps the checkout, which is the current folder, off our own import path.
runs:
  using: composite
  steps:
    - name: Install VerifyBot
      id: install
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
      run: |
        python="$(command -v python3 || command -v python)"
        "$python" -I "$ACTION_PATH/verifybot_hook/action/install.py"

    - name: Find the base
      id: prepare
      if: inputs.reports == ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        OWN_PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.install.outputs.folder }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_SHARD: ${{ inputs.shard }}
      run: '"$OWN_PYTHON" -I -m verifybot_hook action prepare "$FOLDER"'

    - name: Restore the test map
      if: steps.prepare.outputs.map_key != ''
      continue-on-error: true
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.prepare.outputs.map_folder }}
        key: ${{ steps.prepare.outputs.map_key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.prepare.outputs.map_key }}

    - name: Test the changed functions
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        OWN_PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.install.outputs.folder }}
        INPUT_BASE: ${{ steps.prepare.outputs.base }}
        INPUT_GROQ_API_KEY: ${{ inputs.groq-api-key }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_PASS_ENV: ${{ inputs.pass-env }}
        INPUT_ALLOW_CONNECT: ${{ inputs.allow-connect }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_SUGGEST_FIXES: ${{ inputs.suggest-fixes }}
      run: '"$OWN_PYTHON" -I -m verifybot_hook action test "$FOLDER"'

    - name: Publish the verdict
      id: publish
      if: ${{ !cancelled() && steps.install.outputs.folder != '' }}
      shell: bash
      env:
        OWN_PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.install.outputs.folder }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      run: '"$OWN_PYTHON" -I -m verifybot_hook action publish "$FOLDER"'

    # These come after the verdict, and cannot change it.
    - name: Complete the test map
      if: ${{ !cancelled() && steps.prepare.outputs.saves_map == 'true' }}
      continue-on-error: true
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        OWN_PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.install.outputs.folder }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_PASS_ENV: ${{ inputs.pass-env }}
        INPUT_ALLOW_CONNECT: ${{ inputs.allow-connect }}
      run: '"$OWN_PYTHON" -I -m verifybot_hook action warm "$FOLDER"'

    - name: Save the test map
      if: ${{ !cancelled() && steps.prepare.outputs.saves_map == 'true' }}
      continue-on-error: true
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.prepare.outputs.map_folder }}
        key: ${{ steps.prepare.outputs.map_key }}${{ github.run_id }}-${{ github.run_attempt }}

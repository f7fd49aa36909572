name: orchestrate
description: Audit a repository or review a pull request, with a job summary and code scanning alerts.
branding:
  icon: shield
  color: blue

inputs:
  mode:
    description: "`audit` for the 71 phases, or `panel` for a review of the change."
    default: audit
  path:
    description: The folder to audit, or the repository to review.
    default: .
  base:
    description: The ref that the change is compared with, and whose excludes and suppressions count.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  scope:
    description: "`change` fails only on new issues, `all` on old ones too. Pull requests and merge groups get `change`."
    default: ""
  fail-on:
    description: The least severity that fails the job.
    default: BLOCKER
  agent:
    description: claude, codex, api or command. An audit without one uses scanners alone.
    default: ""
  args:
    description: More flags. Quotes group words; nothing is expanded.
    default: ""
  upload-sarif:
    description: "Whether to send the issues to code scanning, which needs `security-events: write`."
    default: "true"
  comment:
    description: "Whether to comment on a pull request's new issues. Without `pull-requests: write` they are annotations."
    default: "true"
  category:
    description: Tells this analysis from others of the same commit, in code scanning and in comments.
    default: orchestrate
  fetch-advisories:
    description: Whether an audit fetches the advisories for the project's dependencies, and caches them for a day.
    default: "true"
  python-version:
    description: The Python that orchestrate runs on.
    default: "3.11"

outputs:
  verdict:
    description: GOOD, BAD, UGLY or INCOMPLETE; ERROR if there is no report.
    value: ${{ steps.run.outputs.verdict }}
  exit-code:
    description: The exit code of orchestrate.
    value: ${{ steps.run.outputs.exit-code }}
  report-dir:
    description: The folder that holds report.json, report.sarif, report.md and report.html.
    value: ${{ steps.run.outputs.report-dir }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install orchestrate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I, since the working folder holds the change under review, which could bring its own `venv` or `pip`.
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/orchestrate-venv.XXXXXX")
        "$PYTHON" -I -m venv "$venv"
        "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "bin=$venv/bin" >> "$GITHUB_OUTPUT"

    - id: advisories
      name: Restore the advisories
      if: inputs.fetch-advisories != 'false' && inputs.mode != 'panel'
      uses: actions/cache/restore@9255dc7a253b0ccc959486e2bca901246202afeb # v5.0.1
      with:
        path: |
          ~/.cache/orchestrate/osv-scanner
          ~/Library/Caches/orchestrate/osv-scanner
        key: orchestrate-advisories-1
        restore-keys: orchestrate-advisories-1-

    - id: run
      name: Run orchestrate
      shell: bash
      env:
        BIN: ${{ steps.install.outputs.bin }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_SCOPE: ${{ inputs.scope }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_FETCH_ADVISORIES: ${{ inputs.fetch-advisories }}
        INPUT_ARGS: ${{ inputs.args }}
      run: '"$BIN/python" -I -m orchestrator.cli.github_action'

    # Only this step has the token, so no worker can see it.
    - id: comment
      name: Comment on the pull request
      if: inputs.comment == 'true' && github.event.pull_request && steps.run.outputs.verdict != 'ERROR'
      continue-on-error: true
      shell: bash
      env:
        BIN: ${{ steps.install.outputs.bin }}
        REPORTS: ${{ steps.run.outputs.report-dir }}
        CATEGORY: ${{ inputs.category }}-${{ inputs.mode }}
        GITHUB_TOKEN: ${{ github.token }}
      run: '"$BIN/python" -I -m orchestrator publish github --report="$REPORTS/report.json" --category="$CATEGORY"'

    # A step of its own, since the cache action saves nothing in a job that fails.
    - name: Save the advisories
      if: >-
        steps.advisories.outcome == 'success' && steps.run.outputs.advisories-key != ''
        && steps.run.outputs.advisories-key != steps.advisories.outputs.cache-matched-key
      uses: actions/cache/save@9255dc7a253b0ccc959486e2bca901246202afeb # v5.0.1
      with:
        path: |
          ~/.cache/orchestrate/osv-scanner
          ~/Library/Caches/orchestrate/osv-scanner
        key: ${{ steps.run.outputs.advisories-key }}

    - name: Upload to code scanning
      if: inputs.upload-sarif == 'true' && steps.run.outputs.verdict != 'ERROR'
      uses: github/codeql-action/upload-sarif@9e907b5e64f6b83e7804b09294d44122997950d6 # v4.32.3
      with:
        sarif_file: ${{ steps.run.outputs.report-dir }}/report.sarif
        category: ${{ inputs.category }}

    - id: verdict
      name: Pass or fail
      shell: bash
      env:
        EXIT_CODE: ${{ steps.run.outputs.exit-code }}
      run: exit "$EXIT_CODE"

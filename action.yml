name: cfgcheck
description: Lint cloud-config, systemd units and boot scripts, and the Terraform, Packer, CloudFormation or Bicep around them
branding:
  icon: check-circle
  color: blue

inputs:
  paths:
    description: Files and directories, one a line
    default: "."
  since:
    description: Report only what was introduced since this commit or branch; needs the history (fetch-depth 0)
    default: ""
  baseline:
    description: A file of known findings
    default: ""
  config:
    description: A configuration file, in place of the nearest cfgcheck.toml
    default: ""
  fail-on:
    description: The least severity that fails the step (info, warning or error)
    default: ""
  strict:
    description: With "true", also fail if anything is unchecked, or nothing was checked
    default: ""
  sarif-file:
    description: Also write a SARIF report to this file
    default: ""
  args:
    description: Further flags for `cfgcheck lint`, parted by white space
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install cfgcheck
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/cfgcheck"
        "$RUNNER_TEMP/cfgcheck/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    # The inputs travel in the environment, so that none is read as shell.
    - name: Lint
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        lint=("$RUNNER_TEMP/cfgcheck/bin/cfgcheck" lint)
        [ -z "$INPUT_SINCE" ] || lint+=("--since=$INPUT_SINCE")
        [ -z "$INPUT_BASELINE" ] || lint+=("--baseline=$INPUT_BASELINE")
        [ -z "$INPUT_CONFIG" ] || lint+=("--config=$INPUT_CONFIG")
        [ -z "$INPUT_FAIL_ON" ] || lint+=("--fail-on=$INPUT_FAIL_ON")
        [ "$INPUT_STRICT" != true ] || lint+=(--strict)
        set -f
        for word in $INPUT_ARGS; do lint+=("$word"); done
        paths=(--)
        while IFS= read -r path; do
          [ -z "$path" ] || paths+=("$path")
        done <<< "$INPUT_PATHS"
        if [ -n "$INPUT_SARIF_FILE" ]; then
          "${lint[@]}" --format sarif "--output=$INPUT_SARIF_FILE" "${paths[@]}" || [ $? -eq 1 ]
        fi
        "${lint[@]}" --format github "${paths[@]}"

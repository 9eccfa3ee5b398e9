name: ConstraintGuard
description: Fails a change to a file that the base branch's constraintguard.json protects or has a rule about.

inputs:
  base:
    description: The revision to compare with, whose policy applies. The default is the base of the pull request.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  accept:
    description: Globs of files whose changes have been reviewed and pass, one on each line.
    default: ""
  working-directory:
    description: The directory of the project, relative to the workspace.
    default: .

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: 26
        package-manager-cache: false
    # The build runs in the action's directory, so no file of the change under test can affect it.
    - name: Build ConstraintGuard
      shell: bash
      working-directory: ${{ github.action_path }}
      run: node scripts/set-up.js
    # Inputs are passed as environment variables, because an expression in a script would be run as code.
    - name: Check the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ACCEPT: ${{ inputs.accept }}
      run: |
        if [ -z "$INPUT_BASE" ]; then
          echo "::error title=ConstraintGuard::This event has no base revision. Set the input base."
          exit 1
        fi
        arguments=(--annotations "--base=$INPUT_BASE")
        while read -r glob; do
          if [ -n "$glob" ]; then arguments+=("--accept=$glob"); fi
        done <<<"$INPUT_ACCEPT"
        node "$GITHUB_ACTION_PATH/dist/cg.cjs" scope check "${arguments[@]}"

name: teardown
description: Comments a teardown's plan on a pull request, and carries the teardown out when the request closes
inputs:
  args:
    description: The target and any choices, one argument to a line. No shell reads them.
    required: true
  name:
    description: Tells this comment from those of other uses in the same pull request.
    default: teardown
  command:
    description: The teardown program.
    default: teardown
  working-directory:
    description: Where it runs.
    default: .
  token:
    description: A token that may write pull request comments.
    default: ${{ github.token }}
outputs:
  exit-code:
    description: The command's exit code.
    value: ${{ steps.run.outputs.exit-code }}
runs:
  using: composite
  steps:
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/run"'
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        PULL_REQUEST_ACTION: ${{ github.event.action }}

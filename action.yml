name: rocdxg-doctor preflight
description: Checks that ROCm can compute on a self-hosted WSL2 runner, and says why if it cannot
inputs:
  require-vram:
    description: Fail unless this much video memory is physically free, such as 12GiB
    default: ""
  python:
    description: An interpreter whose torch is to be tested
    default: ""
  strict:
    description: Fail on a degraded verdict too
    default: "false"
  args:
    description: Further options of `rocdxg-doctor run`, separated by white space
    default: ""
  path:
    description: The doctor's program, which must be installed on the runner
    default: rocdxg-doctor
outputs:
  verdict:
    description: ready, degraded, broken or inconclusive
    value: ${{ steps.run.outputs.verdict }}
  report:
    description: The path of the JSON report
    value: ${{ steps.run.outputs.report }}
runs:
  using: composite
  steps:
    - id: run
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/preflight"
      env:
        INPUT_REQUIRE_VRAM: ${{ inputs.require-vram }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PATH: ${{ inputs.path }}

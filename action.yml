name: rocdxg-doctor preflight
description: Checks that ROCm can compute on a self-hosted WSL2 runner, and says why if it cannot
inputs:
  require-vram:
    description: Fail unless this much video memory is physically free, such as 12GiB
    default: ""
  require-gpus:
    description: Fail unless this many GPUs give correct results
    default: ""
  allow:
    description: The ids of findings that do not fail the step, separated by commas or white space
    default: ""
  junit:
    description: A file in which to write the report as JUnit XML too
    default: ""
  python:
    description: A Python interpreter whose PyTorch is to be tested
    default: ""
  strict:
    description: Fail on a warning too, and if a GPU that AMD supports cannot be used
    default: "false"
  accept-risk:
    description: Run the GPU tests even on a Windows 10 machine where they can block the GPU for all of WSL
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
        INPUT_REQUIRE_GPUS: ${{ inputs.require-gpus }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_ACCEPT_RISK: ${{ inputs.accept-risk }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PATH: ${{ inputs.path }}

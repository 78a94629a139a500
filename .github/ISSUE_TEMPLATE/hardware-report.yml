name: Report from real hardware
description: What the doctor said on a real WSL2 machine, whether it was right or wrong
title: "Hardware report: "
body:
  - type: markdown
    attributes:
      value: >-
        A healthy machine is as useful as a broken one. docs/hardware.md says what to run.
        On Windows 10, save your work first, since a full run may block the GPU until you run `wsl --shutdown`.
  - type: textarea
    id: report
    attributes:
      label: The report
      description: >-
        Run `rocdxg-doctor run --deep --duration 60 --output report.md`, and paste that file. It hides your
        names and credentials, but read it first.
    validations:
      required: true
  - type: textarea
    id: d3d12
    attributes:
      label: The test without ROCm
      description: The output of `rocdxg-doctor run --only d3d12`.
      render: text
  - type: textarea
    id: truth
    attributes:
      label: What really happens
      description: Does your own GPU work run? If you tried a fix, did it help?
    validations:
      required: true
  - type: textarea
    id: windows
    attributes:
      label: What Windows says
      description: >-
        Resizable BAR on or off, hardware-accelerated GPU scheduling on or off, and the dedicated
        memory in use according to Task Manager.
  - type: textarea
    id: sensors
    attributes:
      label: Sensors under load
      description: >-
        The output of `rocdxg-doctor gpus --watch --json --count 3` while the GPU is busy, and the
        load that Task Manager shows meanwhile.
      render: json

_rocdxg__doctor() {
    local i cur prev opts cmd
    COMPREPLY=()
    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
        cur="$2"
    else
        cur="${COMP_WORDS[COMP_CWORD]}"
    fi
    prev="$3"
    cmd=""
    opts=""

    for i in "${COMP_WORDS[@]:0:COMP_CWORD}"
    do
        case "${cmd},${i}" in
            ",$1")
                cmd="rocdxg__doctor"
                ;;
            rocdxg__doctor,completions)
                cmd="rocdxg__doctor__subcmd__completions"
                ;;
            rocdxg__doctor,demo)
                cmd="rocdxg__doctor__subcmd__demo"
                ;;
            rocdxg__doctor,diff)
                cmd="rocdxg__doctor__subcmd__diff"
                ;;
            rocdxg__doctor,explain)
                cmd="rocdxg__doctor__subcmd__explain"
                ;;
            rocdxg__doctor,fix)
                cmd="rocdxg__doctor__subcmd__fix"
                ;;
            rocdxg__doctor,gpus)
                cmd="rocdxg__doctor__subcmd__gpus"
                ;;
            rocdxg__doctor,help)
                cmd="rocdxg__doctor__subcmd__help"
                ;;
            rocdxg__doctor,run)
                cmd="rocdxg__doctor__subcmd__run"
                ;;
            rocdxg__doctor,setup)
                cmd="rocdxg__doctor__subcmd__setup"
                ;;
            rocdxg__doctor,triage)
                cmd="rocdxg__doctor__subcmd__triage"
                ;;
            rocdxg__doctor__subcmd__help,completions)
                cmd="rocdxg__doctor__subcmd__help__subcmd__completions"
                ;;
            rocdxg__doctor__subcmd__help,demo)
                cmd="rocdxg__doctor__subcmd__help__subcmd__demo"
                ;;
            rocdxg__doctor__subcmd__help,diff)
                cmd="rocdxg__doctor__subcmd__help__subcmd__diff"
                ;;
            rocdxg__doctor__subcmd__help,explain)
                cmd="rocdxg__doctor__subcmd__help__subcmd__explain"
                ;;
            rocdxg__doctor__subcmd__help,fix)
                cmd="rocdxg__doctor__subcmd__help__subcmd__fix"
                ;;
            rocdxg__doctor__subcmd__help,gpus)
                cmd="rocdxg__doctor__subcmd__help__subcmd__gpus"
                ;;
            rocdxg__doctor__subcmd__help,help)
                cmd="rocdxg__doctor__subcmd__help__subcmd__help"
                ;;
            rocdxg__doctor__subcmd__help,run)
                cmd="rocdxg__doctor__subcmd__help__subcmd__run"
                ;;
            rocdxg__doctor__subcmd__help,setup)
                cmd="rocdxg__doctor__subcmd__help__subcmd__setup"
                ;;
            rocdxg__doctor__subcmd__help,triage)
                cmd="rocdxg__doctor__subcmd__help__subcmd__triage"
                ;;
            *)
                ;;
        esac
    done

    case "${cmd}" in
        rocdxg__doctor)
            opts="-h -V --help --version run fix triage diff gpus setup explain demo completions help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 1 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__completions)
            opts="-h --help bash elvish fish powershell zsh"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__demo)
            opts="-o -v -h --format --json --output --verbose --no-redact --help windows-10 healthy missing-vram pytorch-abort apu-amd-smi wrong-results three-faults"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --format)
                    COMPREPLY=($(compgen -W "table json markdown github reply junit" -- "${cur}"))
                    return 0
                    ;;
                --output)
                    local oldifs
                    if [ -n "${IFS+x}" ]; then
                        oldifs="$IFS"
                    fi
                    IFS=$'\n'
                    COMPREPLY=($(compgen -f "${cur}"))
                    if [ -n "${oldifs+x}" ]; then
                        IFS="$oldifs"
                    fi
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o filenames
                    fi
                    return 0
                    ;;
                -o)
                    local oldifs
                    if [ -n "${IFS+x}" ]; then
                        oldifs="$IFS"
                    fi
                    IFS=$'\n'
                    COMPREPLY=($(compgen -f "${cur}"))
                    if [ -n "${oldifs+x}" ]; then
                        IFS="$oldifs"
                    fi
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o filenames
                    fi
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__diff)
            opts="-h --format --json --no-redact --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --format)
                    COMPREPLY=($(compgen -W "table json" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__explain)
            opts="-h --help platform windows-build wsl-config dxg-device adapters wddm-version hws rebar segments vram-avail containers runtime bridge hsa-agents matmul-ladder vram-test bandwidth dxg-memory d3d12 rocprofiler-agents torch frameworks gpu-processes kernel smi program not-wsl wsl1 process-limit-too-low windows-too-old interop-failed wsl-config-malformed dxg-not-exposed host-unresponsive gpu-device-lost paging-stalled gpu-fails-without-rocm no-amd-adapter host-driver-mismatch driver-timeout-tdr wddm-too-old hws-off rebar-off segment-types-missing amdgpu-module-on-wsl dxg-channel-congested dxg-allocation-failed dxg-call-failed rocm-missing native-runtime-on-wsl torch-bundled-hsa-runtime distro-rocm-packages-shadow conda-glibcxx missing-rocm-libs library-unloadable wsl-package-not-published wsl-usecase-removed distro-unsupported amdgpu-repo-404 wheel-for-another-python wheel-damaged rocm-package-unresolved installer-hangs-in-wslinfo installer-copies-old-runtime hip-toolchain-missing cmake-hsa-version-mismatch smi-needs-amdgpu profiler-unsupported-on-wsl librocdxg-missing librocdxg-not-on-loader-path librocdxg-abi-mismatch libdxcore-missing dids-line-ignored two-hsa-runtimes librocdxg-build-needs-sdk gpu-not-in-device-table second-adapter-breaks-enumeration second-gpu-context-fails container-dev-kfd container-nvidia-runtime container-legacy-runtime container-missing-bridge container-shm-too-small gpus-below-required dxg-detection-unset gpu-hidden gfx-override-assert rocprofiler-agent-abort expandable-segments debug-variable-set win10-vram-zero free-vram-lower-than-windows apu-pool-capped apu-memory-exceeds-vm-ram free-vram-does-not-track vram-below-required vram-overcommit-paging va-pool-exhausted scratch-overflow gpu-out-of-memory vram-corrupt vram-as-slow-as-bus runtime-crash runtime-hang runtime-error pinned-copy-hang win10-exit-hang rdna2-compute-hang compute-hang intermittent-stall wrong-result gpu-error-under-load hip-too-old-for-runtime hip-broken stuck-gpu-process idle-cpu-spin output-flood gpu-memory-fault pcie-atomics-missing cuda-build-installed integrated-gpu-chosen missing-gfx-kernels miopen-broken torch-operation-failed torch-operation-wrong torch-operation-slow torch-operation-not-offered torchvision-mismatch triton-toolchain-missing extension-without-rocm torch-device-query-hang torch-amdsmi-miscount torch-broken vllm-platform-undetected vllm-uva-unavailable jax-kfd-check app-gpu-detection-misses-wsl ollama-skips-integrated-gpu llama-fit-hang sandbox-hides-gpu vm-out-of-memory program-waits-for-gpu vm-swapping program-compiles-kernels model-on-windows-drive cpu-fallback program-failed harmless-message"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__fix)
            opts="-y -h --dry-run --yes --everywhere --retry --set --list --undo --pid --unit --container --python --app --gpu --only --skip --sizes --repeat --timeout --deadline --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --set)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --pid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --unit)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --container)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --python)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --app)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpu)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --only)
                    COMPREPLY=($(compgen -W "platform windows-build wsl-config dxg-device adapters wddm-version hws rebar segments vram-avail containers runtime bridge hsa-agents matmul-ladder vram-test bandwidth dxg-memory d3d12 rocprofiler-agents torch frameworks gpu-processes kernel smi program" -- "${cur}"))
                    return 0
                    ;;
                --skip)
                    COMPREPLY=($(compgen -W "platform windows-build wsl-config dxg-device adapters wddm-version hws rebar segments vram-avail containers runtime bridge hsa-agents matmul-ladder vram-test bandwidth dxg-memory d3d12 rocprofiler-agents torch frameworks gpu-processes kernel smi program" -- "${cur}"))
                    return 0
                    ;;
                --sizes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --repeat)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --deadline)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__gpus)
            opts="-v -h --gpu --verbose --watch --interval --count --timeout --format --json --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --gpu)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --interval)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --count)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table json csv" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help)
            opts="run fix triage diff gpus setup explain demo completions help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__completions)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__demo)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__diff)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__explain)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__fix)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__gpus)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__help)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__run)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__setup)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__help__subcmd__triage)
            opts=""
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 3 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__run)
            opts="-y -o -v -h --pid --unit --container --python --app --gpu --only --skip --sizes --repeat --timeout --deadline --passive --deep --duration --retry --yes --no-history --allow --deny --require-gpus --require-vram --strict --format --json --output --verbose --no-redact --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --pid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --unit)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --container)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --python)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --app)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpu)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --only)
                    COMPREPLY=($(compgen -W "platform windows-build wsl-config dxg-device adapters wddm-version hws rebar segments vram-avail containers runtime bridge hsa-agents matmul-ladder vram-test bandwidth dxg-memory d3d12 rocprofiler-agents torch frameworks gpu-processes kernel smi program" -- "${cur}"))
                    return 0
                    ;;
                --skip)
                    COMPREPLY=($(compgen -W "platform windows-build wsl-config dxg-device adapters wddm-version hws rebar segments vram-avail containers runtime bridge hsa-agents matmul-ladder vram-test bandwidth dxg-memory d3d12 rocprofiler-agents torch frameworks gpu-processes kernel smi program" -- "${cur}"))
                    return 0
                    ;;
                --sizes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --repeat)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --deadline)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --duration)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allow)
                    COMPREPLY=($(compgen -W "not-wsl wsl1 process-limit-too-low windows-too-old interop-failed wsl-config-malformed dxg-not-exposed host-unresponsive gpu-device-lost paging-stalled gpu-fails-without-rocm no-amd-adapter host-driver-mismatch driver-timeout-tdr wddm-too-old hws-off rebar-off segment-types-missing amdgpu-module-on-wsl dxg-channel-congested dxg-allocation-failed dxg-call-failed rocm-missing native-runtime-on-wsl torch-bundled-hsa-runtime distro-rocm-packages-shadow conda-glibcxx missing-rocm-libs library-unloadable wsl-package-not-published wsl-usecase-removed distro-unsupported amdgpu-repo-404 wheel-for-another-python wheel-damaged rocm-package-unresolved installer-hangs-in-wslinfo installer-copies-old-runtime hip-toolchain-missing cmake-hsa-version-mismatch smi-needs-amdgpu profiler-unsupported-on-wsl librocdxg-missing librocdxg-not-on-loader-path librocdxg-abi-mismatch libdxcore-missing dids-line-ignored two-hsa-runtimes librocdxg-build-needs-sdk gpu-not-in-device-table second-adapter-breaks-enumeration second-gpu-context-fails container-dev-kfd container-nvidia-runtime container-legacy-runtime container-missing-bridge container-shm-too-small gpus-below-required dxg-detection-unset gpu-hidden gfx-override-assert rocprofiler-agent-abort expandable-segments debug-variable-set win10-vram-zero free-vram-lower-than-windows apu-pool-capped apu-memory-exceeds-vm-ram free-vram-does-not-track vram-below-required vram-overcommit-paging va-pool-exhausted scratch-overflow gpu-out-of-memory vram-corrupt vram-as-slow-as-bus runtime-crash runtime-hang runtime-error pinned-copy-hang win10-exit-hang rdna2-compute-hang compute-hang intermittent-stall wrong-result gpu-error-under-load hip-too-old-for-runtime hip-broken stuck-gpu-process idle-cpu-spin output-flood gpu-memory-fault pcie-atomics-missing cuda-build-installed integrated-gpu-chosen missing-gfx-kernels miopen-broken torch-operation-failed torch-operation-wrong torch-operation-slow torch-operation-not-offered torchvision-mismatch triton-toolchain-missing extension-without-rocm torch-device-query-hang torch-amdsmi-miscount torch-broken vllm-platform-undetected vllm-uva-unavailable jax-kfd-check app-gpu-detection-misses-wsl ollama-skips-integrated-gpu llama-fit-hang sandbox-hides-gpu vm-out-of-memory program-waits-for-gpu vm-swapping program-compiles-kernels model-on-windows-drive cpu-fallback program-failed harmless-message" -- "${cur}"))
                    return 0
                    ;;
                --deny)
                    COMPREPLY=($(compgen -W "not-wsl wsl1 process-limit-too-low windows-too-old interop-failed wsl-config-malformed dxg-not-exposed host-unresponsive gpu-device-lost paging-stalled gpu-fails-without-rocm no-amd-adapter host-driver-mismatch driver-timeout-tdr wddm-too-old hws-off rebar-off segment-types-missing amdgpu-module-on-wsl dxg-channel-congested dxg-allocation-failed dxg-call-failed rocm-missing native-runtime-on-wsl torch-bundled-hsa-runtime distro-rocm-packages-shadow conda-glibcxx missing-rocm-libs library-unloadable wsl-package-not-published wsl-usecase-removed distro-unsupported amdgpu-repo-404 wheel-for-another-python wheel-damaged rocm-package-unresolved installer-hangs-in-wslinfo installer-copies-old-runtime hip-toolchain-missing cmake-hsa-version-mismatch smi-needs-amdgpu profiler-unsupported-on-wsl librocdxg-missing librocdxg-not-on-loader-path librocdxg-abi-mismatch libdxcore-missing dids-line-ignored two-hsa-runtimes librocdxg-build-needs-sdk gpu-not-in-device-table second-adapter-breaks-enumeration second-gpu-context-fails container-dev-kfd container-nvidia-runtime container-legacy-runtime container-missing-bridge container-shm-too-small gpus-below-required dxg-detection-unset gpu-hidden gfx-override-assert rocprofiler-agent-abort expandable-segments debug-variable-set win10-vram-zero free-vram-lower-than-windows apu-pool-capped apu-memory-exceeds-vm-ram free-vram-does-not-track vram-below-required vram-overcommit-paging va-pool-exhausted scratch-overflow gpu-out-of-memory vram-corrupt vram-as-slow-as-bus runtime-crash runtime-hang runtime-error pinned-copy-hang win10-exit-hang rdna2-compute-hang compute-hang intermittent-stall wrong-result gpu-error-under-load hip-too-old-for-runtime hip-broken stuck-gpu-process idle-cpu-spin output-flood gpu-memory-fault pcie-atomics-missing cuda-build-installed integrated-gpu-chosen missing-gfx-kernels miopen-broken torch-operation-failed torch-operation-wrong torch-operation-slow torch-operation-not-offered torchvision-mismatch triton-toolchain-missing extension-without-rocm torch-device-query-hang torch-amdsmi-miscount torch-broken vllm-platform-undetected vllm-uva-unavailable jax-kfd-check app-gpu-detection-misses-wsl ollama-skips-integrated-gpu llama-fit-hang sandbox-hides-gpu vm-out-of-memory program-waits-for-gpu vm-swapping program-compiles-kernels model-on-windows-drive cpu-fallback program-failed harmless-message" -- "${cur}"))
                    return 0
                    ;;
                --require-gpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --require-vram)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table json markdown github reply junit" -- "${cur}"))
                    return 0
                    ;;
                --output)
                    local oldifs
                    if [ -n "${IFS+x}" ]; then
                        oldifs="$IFS"
                    fi
                    IFS=$'\n'
                    COMPREPLY=($(compgen -f "${cur}"))
                    if [ -n "${oldifs+x}" ]; then
                        IFS="$oldifs"
                    fi
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o filenames
                    fi
                    return 0
                    ;;
                -o)
                    local oldifs
                    if [ -n "${IFS+x}" ]; then
                        oldifs="$IFS"
                    fi
                    IFS=$'\n'
                    COMPREPLY=($(compgen -f "${cur}"))
                    if [ -n "${oldifs+x}" ]; then
                        IFS="$oldifs"
                    fi
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o filenames
                    fi
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__setup)
            opts="-h --for --gpu --python --app --image --json --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --for)
                    COMPREPLY=($(compgen -W "pytorch system ollama docker" -- "${cur}"))
                    return 0
                    ;;
                --gpu)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                --python)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --app)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --image)
                    COMPREPLY=("${cur}")
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o nospace
                    fi
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rocdxg__doctor__subcmd__triage)
            opts="-o -v -h --each --strict --format --json --output --verbose --no-redact --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --format)
                    COMPREPLY=($(compgen -W "table json markdown github reply junit" -- "${cur}"))
                    return 0
                    ;;
                --output)
                    local oldifs
                    if [ -n "${IFS+x}" ]; then
                        oldifs="$IFS"
                    fi
                    IFS=$'\n'
                    COMPREPLY=($(compgen -f "${cur}"))
                    if [ -n "${oldifs+x}" ]; then
                        IFS="$oldifs"
                    fi
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o filenames
                    fi
                    return 0
                    ;;
                -o)
                    local oldifs
                    if [ -n "${IFS+x}" ]; then
                        oldifs="$IFS"
                    fi
                    IFS=$'\n'
                    COMPREPLY=($(compgen -f "${cur}"))
                    if [ -n "${oldifs+x}" ]; then
                        IFS="$oldifs"
                    fi
                    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
                        compopt -o filenames
                    fi
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
    esac
}

if [[ "${BASH_VERSINFO[0]}" -eq 4 && "${BASH_VERSINFO[1]}" -ge 4 || "${BASH_VERSINFO[0]}" -gt 4 ]]; then
    complete -F _rocdxg__doctor -o nosort -o bashdefault -o default rocdxg-doctor
else
    complete -F _rocdxg__doctor -o bashdefault -o default rocdxg-doctor
fi

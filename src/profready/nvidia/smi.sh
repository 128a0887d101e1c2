# What only nvidia-smi knows. It is slow, and can hang on a sick GPU, so it is asked only where it must be.

# read_cuda_version KNOWN-BRANCHES: for a driver that the release table lacks.
read_cuda_version() {
    local loaded program
    if [ ! -e /dev/dxg ]; then
        [ -e /dev/nvidiactl ] && read -r loaded </sys/module/nvidia/version || return 0
        if is_listed "${loaded%%.*}" "$1"; then return 0; fi
    fi
    for program in /usr/bin/nvidia-smi /usr/lib/wsl/lib/nvidia-smi; do
        [ -x $program ] || continue
        record cuda-version '' 0 "$(as_nobody $program | grep -m 1 -o 'CUDA [A-Za-z ]*: *[0-9][0-9.]*')"
        return
    done
}

# Whether the GPU is virtual or confidential, in a guest that may be either.
read_gpu_modes() {
    [ -e /dev/nvidiactl ] || return 0
    if [ -e /usr/bin/nvidia-gridd ]; then ask_for_mode vgpu 'Virtualization Mode|License Status' -q; fi
    if [ -e /dev/sev-guest ] || [ -e /dev/tdx_guest ]; then
        ask_for_mode confidential status conf-compute -f
        ask_for_mode devtools mode conf-compute -d
    fi
}

# ask_for_mode SUBJECT PATTERN ARGUMENT...
ask_for_mode() {
    local subject="$1" pattern="$2" output status
    shift 2
    output=$(as_nobody /usr/bin/nvidia-smi "$@" 2>&1)
    status=$?
    record gpu-mode "$subject" "$status" "$(printf '%s\n' "$output" | grep -iE -m 64 "$pattern")"
}

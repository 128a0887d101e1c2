# The running kernel, and what it was started with.

read_kernel() {
    local arch
    read -r arch </proc/sys/kernel/arch || arch=$(uname -m)
    record_text /proc/sys/kernel/arch "$arch"
    record_command_line
    record_container_mark
}

# A command line can hold secrets, so only the words that we judge leave the host.
record_command_line() {
    local line word kept='' IFS=' '
    read -r line </proc/cmdline
    set -f
    for word in $line; do
        case $word in *nvidia*.*=* | *sysctl.kernel?perf*) kept="$kept $word" ;; esac
    done
    set +f
    record_text /proc/cmdline "${kept# }"
}

# So can process 1's environment.
record_container_mark() {
    local environment
    read -r environment </proc/1/environ
    case $environment in
    *container=wsl*) record_text /proc/1/environ container=wsl ;;
    *container=*) record_text /proc/1/environ container=yes ;;
    *) record_text /proc/1/environ '' ;;
    esac
}

# Its build options, where /boot lacks them.
read_kernel_config() {
    local release
    read -r release </proc/sys/kernel/osrelease
    if [ ! -e "/boot/config-$release" ] && [ -s /proc/config.gz ]; then
        record kernel-config '' 0 "$(gzip -dc /proc/config.gz | grep PERF_EVENTS)"
    fi
}

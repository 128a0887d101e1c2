# The processes that have the GPU open, by name only: arguments can hold secrets.
read_holders() {
    local holders
    holders=$(find /proc/[0-9]*/fd -maxdepth 1 -lname '/dev/nvidia*' -printf '%h %u\n')
    [ $? -le 1 ] || return # 1: a process has ended meanwhile
    with_unique "$holders" record_holders
}

# record_holders "/proc/PID/fd USER"...
record_holders() {
    local holder process name
    for holder; do
        process=${holder%%/fd *}
        if read -r name <"$process/comm"; then record holder "${process#/proc/}" 0 "${holder#* }$NL$name"; fi
    done
}

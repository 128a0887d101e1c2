# How the probe runs: sections side by side, which change nothing and take turns to write their records.
# Records go to descriptor 8, so a function's standard output is free for its result.

# probe SECONDS FUNCTION: runs the function and all the sections that it starts. This shell leads a session of
# its own, so `kill 0` ends whatever is left: at the time limit, or at the end.
probe() {
    readonly PROBE_SECONDS="$1"
    exec 8>&1 >/dev/null
    # A pipe with one line in it is the lock, as in make's job server.
    echo | {
        exec 9<>/proc/self/fd/0 </dev/null
        watch_the_time &
        (
            "$2"
            wait
        )
        record ended probe 0 ''
        kill -s KILL 0
    }
}

watch_the_time() {
    local patience=$((PROBE_SECONDS / 4))
    sleep "$patience"
    ask_network_mounts &
    sleep $((PROBE_SECONDS - patience))
    kill -s KILL 0
}

# The probe is slow, so this finds out whether a dead mount is why.
ask_network_mounts() {
    local mount kind
    while IFS=' ' read -r _ mount kind _; do
        case $kind in
        nfs | nfs4 | cifs | smb3 | lustre | gpfs | beegfs | ceph | wekafs | panfs | afs | 9p | virtiofs | fuse | fuse.*)
            mount=$(printf %b "$mount")
            section "mount $mount" stat -f -- "$mount"
            ;;
        esac
    done </proc/mounts
}

# exclusively COMMAND...: its output goes into the snapshot in one piece. It must not touch what may hang.
exclusively() {
    local status
    read -r _ <&9
    "$@" >&8
    status=$?
    echo >&9
    return "$status"
}

# record NAME SUBJECT STATUS TEXT
record() { exclusively reply "$@"; }

# record_text PATH TEXT: stands in for a file that is too slow or too private to read whole.
record_text() { exclusively printf '%s\0%s:%s\n\0' "$1" 1 "$2"; }

# section NAME COMMAND...: runs it in the background. A section that began and did not end ran out of time.
section() {
    local name="$1"
    shift
    record began "$name" 0 ''
    {
        "$@"
        record ended "$name" $? ''
        wait
    } &
}

# at_once NAME COMMAND...: a section that cannot hang.
at_once() {
    local name="$1"
    shift
    "$@"
    record ended "$name" $? ''
}

# patiently COMMAND...: passes on its lines until it has ended, or fails once a third of the probe's time is up.
# This is for what other work waits on. The command itself is left to the end of the probe.
patiently() {
    local line
    {
        {
            "$@"
            echo 'profready: ended'
        } &
        {
            sleep $(((PROBE_SECONDS + 2) / 3))
            echo 'profready: late'
        } &
    } | while read -r line; do
        case $line in
        'profready: ended') exit 0 ;;
        'profready: late') exit 1 ;;
        *) printf '%s\n' "$line" ;;
        esac
    done
}

# with_unique LIST COMMAND...: like with_lines, with each item once.
with_unique() {
    local item items=''
    set -f
    for item in $1; do
        is_listed "$item" "$items" || items=$items$item$NL
    done
    set +f
    shift
    with_lines "$items" "$@"
}

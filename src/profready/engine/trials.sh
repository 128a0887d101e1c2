# Runs the profilers as the current user, sends back what they made, and leaves nothing behind.

# The state of one run.
WORK=''       # our folder
OWN_HOME=''   # the home that the profilers see
SHARED=/tmp   # the user's TMPDIR
PRIVATE=''    # a folder of ours in it
TEMPORARY=''  # the TMPDIR that the profilers see
RUNNABLE=''   # the workload's folder
ENDED=''      # the processes that we have ended
SEMAPHORES='' # those of nsys that were there before

# trials SECONDS ATTEMPTS MARK METRIC WORKLOAD NSYS NCU. The workload is in base64, and empty without a GPU.
# The profilers are given for root alone: a user's own login names theirs.
trials() {
    readonly TRIAL_SECONDS="$1" ATTEMPTS="$2" MARK="$3"
    local metric="$4" workload="$5" nsys="$6" ncu="$7" program
    SEMAPHORES=$(printf '%s\n' /dev/shm/sem.NSys-process_waiter-*)
    trap clean_up EXIT
    trap exit HUP INT PIPE TERM
    make_work_folder
    echo "export PATH=\"\$LOGIN_PATH\"" >"$WORK/login"
    if ! is_root; then
        log_in
        # shellcheck disable=SC2016 # for the inner shell
        start 10 /bin/sh -c 'printf "%s\n" "$(command -v nsys)" "$(command -v ncu)" "${TMPDIR:-/tmp}"'
        { read -r nsys && read -r ncu && read -r SHARED; } <"$WORK/output"
    fi
    lend_home
    PRIVATE=$(mktemp -d "$SHARED/profready.XXXXXX")
    TEMPORARY=$WORK
    reply tool nsys 0 "$nsys"
    reply tool ncu 0 "$ncu"

    if [ -n "$nsys" ]; then
        # shellcheck disable=SC2016 # for the inner shell
        nsys_trial "$nsys" cpu-samples --trace=none /bin/sh -c 'i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done'
    fi
    if [ -n "$workload" ] && place_workload "$workload"; then
        program=$RUNNABLE/profready-workload
        if trial cuda "$program"; then
            [ -z "$nsys" ] || trace_kernel "$nsys" "$program"
            [ -z "$ncu" ] || read_counter "$ncu" "$metric" "$program"
        fi
    fi
    reply verify ended 0 ''
}

make_work_folder() {
    local base
    for base in /tmp /var/tmp /dev/shm; do
        WORK=$(mktemp -d "$base/profready.XXXXXX") || continue
        if echo >"$WORK/output" && cd "$WORK"; then return; fi
        rm -rf "$WORK"
    done
    reply verify refused 1 "$USER cannot write in /tmp, /var/tmp or /dev/shm"
    exit
}

clean_up() {
    end_ours
    end_ours # a process can start another as it is found
    remove_semaphores
    cd / && with_lines "$WORK$NL$PRIVATE$NL$RUNNABLE" rm -rf
}

# nsys starts its agent in a session of its own, so what we started is known by a mark in its environment.
end_ours() {
    local environ process
    for environ in $(limited 10 grep -lsxzF "PROFREADY_VERIFY=$MARK" /proc/[0-9]*/environ); do
        process=${environ%/*}
        kill -s KILL "${process#/proc/}" && ENDED=$ENDED$NL${process#/proc/}
    done
}

# An nsys that dies leaves a semaphore, which is named for the process that it waited for.
remove_semaphores() {
    local semaphore process
    for semaphore in /dev/shm/sem.NSys-process_waiter-*; do
        is_listed "$semaphore" "$SEMAPHORES" && continue
        process=${semaphore#*waiter-}
        process=${process%%-*}
        if is_listed "$process" "$ENDED" || [ ! -d "/proc/$process" ]; then rm -f "$semaphore"; fi
    done
}

# start SECONDS PROGRAM...: in the user's environment, with the output in $WORK/output.
start() {
    local seconds="$1"
    shift
    # shellcheck disable=SC2016 # for the inner shell
    PROFREADY_VERIFY=$MARK limited "$seconds" sh -c '
        command . "$1"
        export HOME="${2:-$HOME}"
        [ -z "$3" ] || export TMPDIR="$3"
        export LC_ALL=C
        shift 3
        exec "$@"' start "$WORK/login" "$OWN_HOME" "$TEMPORARY" "$@" >"$WORK/output" 2>&1
}

# trial NAME PROGRAM...: on a busy machine nsys's agent crashes now and then, which says nothing about the set-up.
trial() {
    local name="$1" status
    shift
    for _ in $(seq "$ATTEMPTS"); do
        rm -f "$WORK/$name".*
        start "$TRIAL_SECONDS" "$@"
        status=$?
        end_ours
        grep -q 'Connection to Agent lost' "$WORK/output" || break
    done
    reply trial "$name" "$status" "$(tr '\r' '\n' <"$WORK/output" | grep -av '^\[[0-9]/[0-9]\] \[' | tail -c 8000)"
    return "$status"
}

# As a terminal would have it: many set their PATH only for interactive shells.
log_in() {
    echo "export -p >'$WORK/login.new'" >"$WORK/save"
    start 10 "$SHELL" -ilc "/bin/sh '$WORK/save'"
    [ -s "$WORK/login.new" ] || start 10 /bin/sh -lc "/bin/sh '$WORK/save'"
    if [ -s "$WORK/login.new" ]; then mv "$WORK/login.new" "$WORK/login"; fi
}

# The profilers see the user's settings, but what they would add to a home goes with $WORK.
lend_home() {
    if [ -d "$HOME" ] && [ ! -w "$HOME" ]; then return; fi # then the profilers must meet that
    OWN_HOME=$WORK/home
    mkdir "$OWN_HOME"
    ln -s "$HOME"/* "$HOME"/.[!.]* "$OWN_HOME"
    (cd "$OWN_HOME" && rm -f Documents .cache .nv .nsightsystems)
}

# use_folder NAME: TMPDIR is private, unless the user is locked out of the real one: then the profiler must meet that.
use_folder() {
    if is_root || may_use "$SHARED/nvidia/$1"; then TEMPORARY=${PRIVATE:-$SHARED}; else TEMPORARY=$SHARED; fi
}

may_use() {
    local folder="$1" lock
    until exists "$folder" || [ -z "$folder" ]; do folder=${folder%/*}; done
    [ -d "$folder" ] && [ -w "$folder" ] && [ -x "$folder" ] || return 1
    for lock in "$1"/*SessionManager*.lock*; do
        if [ -f "$lock" ] && [ ! -w "$lock" ]; then return 1; fi
    done
}

# Gives ncu the real locks, so that it waits for another user's ncu. Unlike a symbolic link, a hard one cannot be
# led elsewhere afterwards. A lock that is closed to us is played by a file that no user can write.
share_locks() {
    local lock ours
    ! is_root && [ -n "$PRIVATE" ] && mkdir -p "$PRIVATE/nvidia/nsight_compute" || return 0
    for lock in "$SHARED"/nsight-compute-lock* "$SHARED"/nvidia/nsight_compute/lock*; do
        exists "$lock" || continue
        ours=$PRIVATE${lock#"$SHARED"}
        if dd of="$lock" oflag=nofollow,nonblock conv=notrunc count=0; then
            ln -PT "$lock" "$ours"
            if [ -L "$ours" ]; then rm -f "$ours"; fi
        else
            ln -s /proc/version "$ours"
        fi
    done
}

# nsys_trial NSYS NAME ARGUMENT...
nsys_trial() {
    local nsys="$1" name="$2"
    shift 2
    use_folder nsight_systems
    trial "$name" "$nsys" profile --export=sqlite -o "$WORK/$name" "$@"
    if [ -f "$WORK/$name.sqlite" ]; then
        reply report "$name" 0 "$(gzip -1 <"$WORK/$name.sqlite" | head -c 4000000 | base64)"
    fi
}

# trace_kernel NSYS PROGRAM. Whatever is wrong with CPU sampling must not show here; old versions lack the switch.
trace_kernel() {
    start 10 "$1" profile --help
    if grep -q -e --cpuctxsw "$WORK/output"; then
        nsys_trial "$1" cuda-kernel --trace=cuda --sample=none --cpuctxsw=none "$2"
    else
        nsys_trial "$1" cuda-kernel --trace=cuda --sample=none "$2"
    fi
}

# read_counter NCU METRIC PROGRAM. By default ncu would lock the clocks and flush the caches under other people's jobs.
read_counter() {
    use_folder nsight_compute
    share_locks
    trial gpu-counter "$1" --csv --clock-control none --cache-control none --metrics "$2" "$3"
}

# place_workload BASE64: finds it a folder that is not mounted noexec.
place_workload() {
    local base program
    for base in "$WORK" /var/tmp /dev/shm "$HOME"; do
        RUNNABLE=$(mktemp -d "$base/profready.XXXXXX") || continue
        program=$RUNNABLE/profready-workload
        if echo "$1" | base64 -d >"$program" && chmod 700 "$program" && [ -x "$program" ]; then return; fi
        rm -rf "$RUNNABLE"
    done
    reply trial cuda 126 'no temporary folder allows programs'
    return 1
}

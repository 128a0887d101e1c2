# Carries out fixes, each all or nothing. A step is three arguments: NUMBER DO UNDO.
LOCK=/run/profready.lock
STEPS_DONE='' # a step that two fixes share has one number, and is taken once

# take_turn TURN: the lock file says when a change last began or ended. If that is not what the probe saw, the plan is
# out of date. From here on the script goes to its end, even if the controller goes away.
take_turn() {
    local refusal turn
    trap '' HUP INT PIPE
    umask 022
    refusal=$(umask 077 && : 2>&1 >>$LOCK) || refuse refused "$refusal"
    exec 9>>$LOCK
    flock -w 60 9 || refuse refused 'another profready run is still changing this host'
    read -r turn <$LOCK
    [ "$turn" = "$1" ] || refuse stale ''
    mark_turn began
    [ -d /var/lib/profready ] || refusal=$(mkdir -m 700 /var/lib/profready 2>&1) || refuse refused "$refusal"
}

end_turn() {
    set -- /var/lib/profready/*
    exists "$1" || rmdir /var/lib/profready
    mark_turn ended
}

mark_turn() {
    local now
    read -r now </proc/uptime && echo "$1 $$ $now" >$LOCK
}

# refuse KIND WHY
refuse() {
    reply transaction "$1" 1 "$2"
    exit
}

# write_journals STEP...: without them, nothing is changed.
write_journals() {
    local output
    output=$(take_steps "$@" 2>&1 9>&-) && return
    end_turn
    refuse refused "$output"
}

# Old coreutils sync every file system, and a hung one must not stop us.
sync_files() { limited 20 sync "$@" || [ $? = 137 ]; }

# fix CHECK STEP...
fix() {
    local check="$1" output
    shift
    if ! output=$(take_steps "$@" 2>&1 9>&-); then
        reply outcome "$check" 1 "$output"
        return
    fi
    while [ $# != 0 ]; do
        STEPS_DONE=$STEPS_DONE$NL$1
        shift 3
    done
    reply outcome "$check" 0 ''
}

# take_steps STEP...: if one fails, it and those before it are undone.
take_steps() {
    local undo=''
    while [ $# != 0 ]; do
        if ! is_listed "$1" "$STEPS_DONE"; then
            undo="($3)$NL$undo"
            printf '\036' # where this step's output begins
            if ! (eval "$2"); then
                eval "$undo"
                return 1
            fi
        fi
        shift 3
    done
}

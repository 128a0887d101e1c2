# What the timer runs, with the lock held, until the driver has been reloaded.
UNITS=/etc/systemd/system
LAST_LOGGED=/run/profready-activate.said

# when_idle open|closed DRIVER-NAME...
when_idle() {
    local output
    [ -L $UNITS/timers.target.wants/profready-activate.timer ] || return 0
    find_slurm
    if counters_are "$1" || [ ! -d /sys/module/nvidia ]; then # someone has unloaded it or rebooted meanwhile
        if is_slurm_node; then slurm_knows_this_boot && resume_node || return 0; fi
        remove_timer 'the driver needs no reload any more'
        return 0
    fi
    trap : TERM
    output=$(reload_driver "$@" 2>&1)
    case $? in
    0) remove_timer "the driver was reloaded, and its counters are $1" ;;
    "$FAILED")
        # Without its note, the drain is one that a person must lift.
        if is_slurm_node && [ -e "$DRAIN_NOTE" ]; then resume_node; fi
        remove_timer "gave up: $output"
        return 1
        ;;
    *) log_if_new "waiting: $output" ;;
    esac
}

log_if_new() { [ "$1" = "$(cat $LAST_LOGGED 2>/dev/null)" ] || printf '%s\n' "$1" | tee $LAST_LOGGED; }

# remove_timer WHY
remove_timer() {
    printf '%s\n' "$1"
    systemctl disable --quiet --now profready-activate.timer
    rm -f $UNITS/profready-activate.timer $UNITS/profready-activate.service $LAST_LOGGED "$0"
    systemctl daemon-reload
}

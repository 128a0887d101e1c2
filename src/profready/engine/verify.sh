# run_trials USER PATH SCRIPT: runs the script as that user, with nothing of this shell's environment.
# An empty USER is the one who logged in.
run_trials() {
    local wanted="$1" path="$2" script="$3" me user account uid gid home shell
    me=$(id -un)
    user=$wanted
    if [ -z "$wanted" ]; then
        if is_root; then user=${SUDO_USER:-$me}; else user=$me; fi
        if [ "$user" = root ]; then user=nobody; fi
    fi
    account=$(limited 10 getent passwd -- "$user") || refuse_trials "there is no user $user"
    IFS=: read -r user _ uid gid _ home shell <<END
$account
END
    reply verify user 0 "$user"
    if [ "$uid" = 0 ] && [ "$wanted" != root ]; then
        refuse_trials "$user is another name for root; say --as root if you mean it"
    fi

    set -- env -i USER="$user" LOGNAME="$user" HOME="$home" SHELL="${shell:-/bin/sh}" LOGIN_PATH="$path" sh -c "$script"
    if is_root; then
        set -- chroot --userspec="+$uid:+$gid" --groups="$(id -G -- "$user" | sed -e 's/^/+/' -e 's/ /,+/g')" / "$@"
    elif [ "$user" != "$me" ]; then
        refuse_trials "profiling as $user needs sudo: pass --as $user, and profready will ask for the password"
    fi
    # Without a terminal, so that the user's programs cannot reach the caller's.
    setsid "$@"
}

refuse_trials() {
    reply verify refused 1 "$1"
    exit
}

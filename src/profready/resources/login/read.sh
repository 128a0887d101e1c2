# What a user gets at login, from a real login shell.

# read_login SCRIPT VARIABLES: records these variables, given as A|B, and prints the folders on the PATH.
read_login() {
    local lines status
    lines=$(patiently filtered_login "$1" "$2")
    status=$?
    record login '' "$status" "$lines"
    with_lines "$lines" path_folders
}

# All else in an environment, and in a trace, may be secret.
filtered_login() {
    contained_login "$1" 8>&- 9>&- |
        grep --line-buffered -aE -m 5000 "^(before-login |\\++[^:]*: )?($2)\\+?=|^\\++[^:]*: (\\.|source) |^profready: "
}

# Start-up files may make folders in /tmp and start agents. In namespaces of its own, a login leaves neither behind.
# A container has no right to make those, and there it is only nobody's.
contained_login() {
    # shellcheck disable=SC2086 # a word a line
    set -- $AS_NOBODY env -i USER=nobody LOGNAME=nobody HOME=/nonexistent SHELL=/bin/bash TERM=dumb \
        PATH=/usr/local/bin:/usr/bin:/bin /bin/sh -c "$1"
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount --propagation slave --pid --fork --mount-proc \
        sh -c 'mount -n -t tmpfs login /tmp; "$@"; exit 0' sh "$@" || "$@"
}

# path_folders LINE...
path_folders() {
    local line IFS=:
    for line; do
        case $line in
        PATH=* | 'before-login PATH='*) with_lines "${line#*=}" printf '%s\n' ;;
        esac
    done
}

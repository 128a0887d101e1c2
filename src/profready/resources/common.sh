# Starts every script that profready sends to a host. Lists hold an item a line.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
unset CDPATH GREP_OPTIONS POSIXLY_CORRECT QUOTING_STYLE TAR_OPTIONS
NL='
'
IFS=$NL
cd / || exit

exists() { [ -e "$1" ] || [ -L "$1" ]; }

has() { command -v "$1" >/dev/null; }

is_root() { [ -O /etc/passwd ]; }

# is_listed ITEM LIST
is_listed() {
    case $NL$2$NL in
    *"$NL$1$NL"*) return 0 ;;
    *) return 1 ;;
    esac
}

# with_lines LIST COMMAND...: runs the command with each item as one more argument.
with_lines() {
    local list="$1"
    shift
    set -f
    # shellcheck disable=SC2086 # split at newlines, with globs off
    set -- "$@" $list
    set +f
    "$@"
}

# reply NAME SUBJECT STATUS TEXT: one record for the controller.
reply() { printf 'output %s %s\0%s\n%s\0' "$1" "$2" "$3" "$4"; }

# limited SECONDS PROGRAM...: returns 137 when the time is up, even from a program that is stuck in the kernel.
# uutils' timeout cannot send KILL to a process group, so a shell does that when it gets TERM.
limited() {
    local seconds="$1"
    shift
    # shellcheck disable=SC2016 # for the inner shell
    timeout "$seconds" sh -c 'trap "kill -s KILL 0" TERM; exec 3<&0; "$@" <&3 3<&- & wait $!' limited "$@"
}

# The words that start a program without rights.
# RHEL 7's chroot takes only groups that exist, and Ubuntu 18.04 has no setpriv.
if ! is_root; then
    AS_NOBODY='env'
elif has setpriv; then
    AS_NOBODY="setpriv$NL--reuid=65534$NL--regid=65534$NL--clear-groups$NL--no-new-privs"
else
    AS_NOBODY="chroot$NL--userspec=+65534:+65534$NL--groups=+$(id -g nobody)$NL/"
fi

# as_nobody PROGRAM...: for a program that may be anyone's. It has no rights and no home.
as_nobody() {
    # shellcheck disable=SC2086 # a word a line
    HOME=/nonexistent TMPDIR=/nonexistent $AS_NOBODY "$@" 8>&- 9>&-
}

# The paths that scripts and Python's .pth files name: what runs through those, runs as root too.

# read_mentions SUBJECT FILE...: prints "path PATH" for each, so that the way to it is looked at.
read_mentions() {
    local subject="$1" mentions mention
    shift
    mentions=$(grep -sIHnoE -m 500 -e "^[[:alnum:]_.-][[:alnum:]_./-]*/\.\.(/[^[:space:]]*)?" \
        -e "(^|[^[:alnum:]_.})/*-])(\.\./|/|~[a-z])[^][:space:]\"':;,()<>|&\$\`*]*" -- "$@" /dev/null)
    record mentions "$subject" 0 "$mentions"
    set -f
    for mention in $mentions; do
        mention=${mention#*:[0-9]*:}
        case $mention in *..* | *'~'*) ;; *) printf 'path /%s\n' "${mention#*/}" ;; esac
    done
    set +f
}

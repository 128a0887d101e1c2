# Runs the probe, and puts its snapshot in place only once it is whole.

# save_snapshot PROBE FIRST-LINE FIELDS END-MARK HIDE-SECRETS DEFAULT-FOLDER [FOLDER [NAME]]
save_snapshot() {
    local probe="$1" first_line="$2" fields="$3" end_mark="$4" hide_secrets="$5" into="${7:-$6}" name file folder
    export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
    umask 077
    name=${8:-${SLURMD_NODENAME:-$(uname -n)}}
    case $into in '' | -*) fail 'give the folder to write to, and perhaps a name for this node' ;; esac
    case $name in [.-]* | *[!A-Za-z0-9._-]*) fail "give a name of letters, digits, '.', '_' and '-' after the folder" ;; esac
    case $into in *.snapshot) file=$into ;; *) file=$into/$name.snapshot ;; esac
    folder=$(dirname "$file")
    mkdir -p "$folder" || fail "cannot create $folder"
    DRAFT=$(mktemp -u "$folder/.profready-XXXXXXXXXXXXXXXX") || fail "cannot create $folder"
    trap 'rm -f "$DRAFT"' EXIT
    trap 'exit 2' HUP INT TERM
    # Others may write to the folder too, so the draft is created and opened in one step.
    set -C
    # sed stops at the mark, since a program that is stuck in the kernel keeps the pipe open.
    {
        printf '%s\n{"name": "%s", "time": %s, %s\n' "$first_line" "$name" "$(date +%s)" "$fields"
        (eval "$probe") </dev/null
        printf '\0\n%s\n' "$end_mark"
    } 2>/dev/null | sed -E -e "$hide_secrets" -e "/^$end_mark\$/q" >"$DRAFT" || fail "cannot write $file"
    [ "$(tail -n 1 "$DRAFT")" = "$end_mark" ] || fail "cannot write $file"
    mv -fT "$DRAFT" "$file" || fail "cannot write $file"
}

fail() {
    printf 'profready probe: %s\n' "$1" >&2
    exit 2
}

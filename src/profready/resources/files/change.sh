# Files, links and folders. Each changes in one rename, under hidden names that no reader of drop-ins loads.

# hidden_names PATH: sets the caller's $new and $old, which it has made local.
hidden_names() {
    new=${1%/*}/.${1##*/}.profready-new
    old=${1%/*}/.${1##*/}.profready-old
}

# keep PATH: a second name for the old file lets a failed fix put it back without needing disk space.
keep() {
    local new old
    hidden_names "$1"
    if exists "$new"; then rm -f "$new" || return; fi
    if [ -f "$1" ] && [ ! -L "$1" ]; then ln -f "$1" "$old"; fi
}

put_back() {
    local new old
    hidden_names "$1"
    if [ -f "$old" ] && [ ! "$old" -ef "$1" ]; then mv -fT "$old" "$1"; fi
}

# tidy PATH...: removes the hidden names, also those of a run that was cut off.
tidy() {
    local path new old
    for path; do
        hidden_names "$path"
        if exists "$new" || exists "$old"; then rm -f "$new" "$old"; fi
    done
}

# put_file PATH MODE OWNER FORMAT: the content comes as a format for printf, which can hold any byte.
put_file() {
    local new old
    hidden_names "$1"
    keep "$1" || return
    # shellcheck disable=SC2059
    if ! (umask 077 && printf -- "$4" >"$new"); then
        echo "cannot write $1: $(echo | dd of="$new" status=none 2>&1)"
        rm -f "$new"
        return 1
    fi
    if [ "$3" != 0:0 ]; then chown "$3" "$new" || return; fi
    chmod "$2" "$new" || return
    case $1 in
    */sudoers.d/*) put_sudoers "$new" "$1" ;;
    *) mv -fT "$new" "$1" ;;
    esac
}

# put_sudoers DRAFT PATH. A site's own files may fail visudo's check and still work, so it may blame those.
put_sudoers() {
    local report
    if ! limited 20 visudo -cqf "$1"; then
        echo "visudo rejects the new $2"
        return 1
    fi
    mv -fT "$1" "$2" || return
    report=$(limited 20 visudo -c 2>&1) && return
    report=$(printf '%s\n' "$report" | grep -v ': parsed OK$')
    case $report in
    *"$2"*) ;;
    */*:*) return 0 ;;
    esac
    echo "visudo: $report"
    return 1
}

# put_link PATH TARGET
put_link() {
    local new old
    hidden_names "$1"
    if exists "$1"; then
        keep "$1" && ln -s -- "$2" "$new" && mv -fT "$new" "$1"
    else
        ln -sT -- "$2" "$1"
    fi
}

put_folder() { [ -d "$1" ] || mkdir -m 755 "$1"; }

# A folder that holds someone else's files stays.
remove() {
    if [ -d "$1" ] && [ ! -L "$1" ]; then
        rm -f "$1"/.*.profready-new "$1"/.*.profready-old
        rmdir --ignore-fail-on-non-empty "$1"
    elif exists "$1"; then
        keep "$1" && rm -f "$1"
    fi
}

# Profilers in folders of their own. Each is built and tried under a hidden name, then renamed into place.

draft_of() { printf '%s\n' "${1%/*}/.${1##*/}.profready-new"; }

empty_folder() { rm -rf "$1" && mkdir -m 755 "$1"; }

# unpack_tool FOLDER ARCHIVE PROGRAM
unpack_tool() {
    local draft status
    draft=$(draft_of "$1")
    empty_folder "$draft" && limited 900 tar --no-same-owner -xzf "$2" -C "$draft"
    status=$?
    rm -f "$2"
    [ "$status" = 0 ] && release_tool "$draft" "$1" "$3"
}

# join_tool FOLDER PROGRAM PART...: hard links take no space, and an upgrade of the parts leaves them as they are.
join_tool() {
    local home="$1" program="$2" draft part
    shift 2
    draft=$(draft_of "$home")
    empty_folder "$draft" || return
    if ! cp -al -- "$@" "$draft" 2>/dev/null; then
        empty_folder "$draft" && has_room "$draft" "$(du -skc -- "$@" | sed -n '$s/[^0-9].*//p')" || return
        limited 900 cp -a -- "$@" "$draft" || return
    fi
    for part; do
        mend_links "$part" "$draft/${part##*/}" || return
    done
    release_tool "$draft" "$home" "$program"
}

# mend_links FOLDER COPY: a relative link that leads out of the folder would dangle in the copy.
mend_links() {
    local link end
    find "$1" -type l ! -lname '/*' -printf '%P\n' | while read -r link; do
        end=$(realpath -ms -- "$(dirname "$1/$link")/$(readlink -- "$1/$link")")
        case $end in
        "$1"/*) ;;
        *) ln -sfn -- "$end" "$2/$link" || exit ;;
        esac
    done
}

# release_tool DRAFT FOLDER PROGRAM
release_tool() {
    local part answer
    for part in "$1${3#"$2"}" "$1"/host-*/QdstrmImporter; do
        [ -e "$part" ] || continue
        # shellcheck disable=SC2086 # a word a line
        if ! answer=$(HOME=/nonexistent TMPDIR=/nonexistent limited 60 $AS_NOBODY "$part" --version 2>&1); then
            printf 'the new %s does not run here: %.300s\n' "${part##*/}" "$answer"
            return 1
        fi
    done
    sync -f "$1" 2>/dev/null
    mv -T "$1" "$2"
}

remove_tool() {
    local draft
    draft=$(draft_of "$1")
    rm -rf "$draft" || return
    if exists "$1"; then mv -T "$1" "$draft" && rm -rf "$draft"; fi
}

# has_room FOLDER KILOBYTES: leaves 100 MB to spare, for the sake of running jobs.
has_room() {
    local free needed=$(($2 + 102400))
    free=$(($(stat -f -c '%a * %S' "$1") / 1024))
    [ "$free" -lt "$needed" ] || return 0
    echo "$1 has $((free / 1024)) MB free, and $((needed / 1024)) MB are needed"
    return 1
}

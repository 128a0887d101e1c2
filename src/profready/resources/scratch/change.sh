# Hands the profilers' paths in /tmp to root. Their owner can swap any of them at any moment, so nothing is
# changed by its name in /tmp: first we get hold of the thing, then we check it, then we change what we hold.

# share_folder PATH MODE. Its parent is root's and sticky, so from then on no user can replace it.
share_folder() (
    exists "$1" || mkdir -m 755 "$1" || exit
    expected=$(realpath /tmp)${1#/tmp}
    # The program asks the kernel where we are; a shell's own pwd may only repeat the name.
    if ! cd -P "$1" || [ "$(env pwd -P)" != "$expected" ]; then
        echo "$1 is no longer a folder"
        exit 1
    fi
    chown 0:0 . && chmod "0$2" .
)

# share_lock PATH MODE. The file stays where it is, so a profiler that holds the lock keeps it.
share_lock() (
    case $1 in /tmp/nvidia/*) near=/tmp/nvidia ;; *) near=/tmp ;; esac
    private=$(mktemp -d "$near/.profready.XXXXXX") || exit
    trap 'rm -rf "$private"' EXIT
    held=$private/lock
    if exists "$1"; then ln -PT "$1" "$held"; else : >"$held" && ln -T "$held" "$1"; fi || exit
    # Its only names must be that one and ours: a third would make it someone's own file.
    facts=$(stat -c '%F %h %i' "$held" "$1" "$held")
    sound="regular empty file 2 ${facts##* }"
    [ "$facts" = "$sound$NL$sound$NL$sound" ] || { echo "$1 is no longer a plain lock file" && exit 1; }
    chown 0:0 "$held" && chmod "$2" "$held"
)

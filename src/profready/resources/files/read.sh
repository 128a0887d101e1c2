# Files that the checks name: what each is, and what it holds.

# read_files AREA STAT-GLOBS READ-GLOBS: for the section "files AREA".
read_files() {
    record listed "$1" 0 "$2"
    record read "$1" 0 "$3"
    for_matches "$2$NL$3" record_nodes && for_matches "$3" record_contents
}

# for_matches GLOBS FUNCTION: calls it with the paths that exist. A dead mount stops us here, with no lock held.
for_matches() {
    local path found=''
    for path in $1; do
        exists "$path" || continue
        case $path in
        *"$NL"*) "$2" "$path" || return ;;
        *) found=$found$path$NL ;;
        esac
    done
    [ -z "$found" ] || with_lines "$found" "$2"
}

# Status 1 is a file that has just gone, or that is closed to us. Its node tells the controller so.
record_nodes() {
    exclusively find "$@" -maxdepth 0 -printf 'node %p\0%y %Y %m %U %G %s %T@ ' \
        \( -readable -printf 'r %l\0' -o -printf '- %l\0' \) || [ $? = 1 ]
}

record_contents() {
    exclusively find -L "$@" -maxdepth 0 -type f \
        \( -size +4096k -printf 'output large %p\0%d\n\0' -o -exec grep -sazHZn '' {} + \) || [ $? = 1 ]
}

# read_excerpts PATTERN GLOBS: the lines that match.
read_excerpts() {
    local lines status
    # shellcheck disable=SC2086 # a glob a line
    lines=$(grep -saHnE -D skip -d skip -m 2000 -e "$1" -- $2 /dev/null)
    status=$?
    record excerpts '' 0 "$lines"
    [ "$status" -le 2 ]
}

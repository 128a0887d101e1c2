# Follows sudoers to what else must be collected. It takes every path that may be meant: the controller, which
# has the grammar, decides which of them count.

# shellcheck disable=SC2016 # for awk
SUDOERS_REFERENCES='
{ sub(/^[ \t]+/, ""); sub(/[ \t\r]+$/, ""); line = continued $0; continued = "" }
/\\$/ { continued = substr(line, 1, length(line) - 1); next }
line ~ /^[#@]include(dir)?[ \t"]/ {
    kind = line ~ /^.includedir/ ? "folder" : "file"
    sub(/^[^ \t"]*[ \t]*"?/, "", line); sub(/".*/, "", line); gsub(/\\ /, " ", line); gsub(/%h/, host, line)
    folder = FILENAME; sub(/[^\/]*$/, "", folder)
    print kind " " (line ~ /^\// ? "" : folder) line
}
line ~ /^[^#]*secure_path/ {
    sub(/[ \t]+#.*/, "", line); gsub(/\\ /, " ", line); gsub(/=[ \t]+/, "=", line)
    count = split(line, words, /[:=",]/)
    for (n = 1; n <= count; n++) if (words[n] ~ /^\//) print "search " words[n]
}'

# read_sudoers GLOBS [COLLECTED]: collects what these files include, and prints the folders of each secure_path.
read_sudoers() {
    local collected="${2:-$1}" file files='' host
    for file in $1; do
        if [ -f "$file" ] && [ -r "$file" ]; then files=$files$file$NL; fi
    done
    [ -n "$files" ] || return 0
    read -r host </proc/sys/kernel/hostname
    with_lines "$(with_lines "$files" awk -v host="${host%%.*}" "$SUDOERS_REFERENCES")" follow_references "$collected"
}

# follow_references COLLECTED REFERENCE...
follow_references() {
    local collected="$1" reference path glob
    shift
    for reference; do
        path=${reference#* }
        case $reference in
        search*) printf '%s\n' "$path" && continue ;;
        folder*) glob='/*' ;;
        file*) glob='' ;;
        esac
        is_listed "$path$glob" "$collected" && continue
        path=$(realpath -sm -- "$path")
        is_listed "$path$glob" "$collected" && continue
        collected=$collected$NL$path$glob
        section "files $path" read_files "$path" "$path" "$path$glob"
        read_sudoers "$path$glob" "$collected"
    done
}

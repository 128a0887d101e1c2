# Finds the profilers and a shared conda, shows who can change them, and asks each profiler for its version.

# read_tools LOGIN-SCRIPT LOGIN-VARIABLES SUDOERS-GLOBS CONDA SEARCH-PATH...
read_tools() {
    local folders found profilers
    folders=$(
        section login read_login "$1" "$2"
        section sudoers read_sudoers "$3"
        wait
    )
    shift 3
    found=$(patiently search_everywhere "$folders" "$@")
    profilers=$(with_kind profiler "$found" realpath --)
    found=$found$NL$(with_unique "$profilers" record_installs)
    with_unique "$profilers" ask_versions
    with_kind conda-file "$found" section 'mentions conda' read_conda_mentions
    found=$found$NL$(with_unique "$profilers" read_mentions profilers)
    with_kind tree "$found" read_trees
    with_kind path "$found" read_chains ''
}

# In a section of its own, since an editable install often lies on a network mount.
read_conda_mentions() { with_kind path "$(read_mentions conda "$@")" read_chains conda; }

# with_kind KIND LINES COMMAND...: runs it with each path that a line "KIND PATH" names, if there is any.
with_kind() {
    local kind="$1" line paths=''
    set -f
    for line in $2; do
        case $line in "$kind "*) paths=$paths${line#* }$NL ;; esac
    done
    set +f
    shift 2
    [ -z "$paths" ] || with_unique "$paths" "$@"
}

# What lies beside a profiler tells its target, its CUPTI and whether it is complete. Prints the installs' folders.
record_installs() {
    local profiler folder parts
    for profiler; do
        folder=${profiler%/*}
        case $profiler in
        */nsys) parts=$(existing "$folder"/libcupti.so.* "${folder%/*}"/host-*/QdstrmImporter) ;;
        *) parts=$(existing "$folder"/target/*/ncu "$folder"/sections) ;;
        esac
        record profiler "$profiler" 0 "$parts"
        case $folder in
        /opt/nvidia/nsight_systems) printf 'tree %s\n' "$folder" ;;
        */target-*) printf 'tree %s\n' "${folder%/*}" ;;
        *) [ -z "$parts" ] || printf 'tree %s\n' "$folder" ;;
        esac
    done
}

existing() {
    local path
    for path; do
        if [ -e "$path" ]; then printf '%s\n' "$path"; fi
    done
}

ask_versions() {
    local profiler importer
    for profiler; do
        ask_version "$profiler" &
        case $profiler in */nsys) ;; *) continue ;; esac
        for importer in "${profiler%/*/*}"/host-*/QdstrmImporter; do
            if [ -e "$importer" ]; then ask_version "$importer" & fi
        done
    done
}

# A script may look for its parts beside the name that it is called by, so users' name for it is tried.
ask_version() {
    local name="$1" folder
    for folder in /usr/bin /usr/local/bin; do
        if [ "$folder/${1##*/}" -ef "$1" ]; then name=$folder/${1##*/}; fi
    done
    record version "$1" 0 "$({
        as_nobody "$name" --version
        printf '\nexit %s' $?
    } 2>&1 | head -c 4000)"
}

read_trees() {
    local tree
    for tree; do
        section "tree $tree" read_tree "$tree"
    done
}

# Who can change a program: on the way to it, and anywhere in its install.

# read_chains SUBJECT PATH...: each folder and link on the way to these paths.
read_chains() {
    local subject="$1" chains
    shift
    chains=$(namei -l -- "$@")
    record chains "$subject" 0 "$chains"
    # The group's right to write may be root's own group's, or may stand for an ACL. Only ls tells the two apart.
    case $chains in
    *"$NL"[-d]????w??-*)
        record modes "$subject" 0 "$(with_lines "$(real_parents "$@")" ls -dln --)"
        read_root_group
        ;;
    esac
}

# real_parents PATH...: the paths and every folder above them, as given and as resolved.
real_parents() { with_lines "$(with_lines "$(realpath -- "$@")" parents "$@")" realpath -- | sort -u; }

parents() {
    local path
    for path; do
        while [ -n "$path" ]; do
            printf '%s\n' "$path"
            path=${path%/*}
        done
    done
    echo /
}

# Those in the group with id 0, by membership or as their own.
read_root_group() {
    record root-group members 0 "$(getent group 0 | cut -d : -f 4)"
    record root-group accounts 0 "$(getent passwd | cut -d : -f 1,3,4,7 | grep -E '^[^:]*:[^:]*:0+:')"
}

# read_tree FOLDER [WALKED]: for the section "tree FOLDER". Then the same for the folders that its links lead to.
read_tree() {
    local findings
    cd "$1" || return
    findings=$(walk_tree) || return
    record tree "$1" 0 "$findings"
    case $NL$findings in *"$NL"[-d]r*) read_root_group ;; esac
    with_lines "$findings" follow_links "$1" "$1$NL${2-}"
}

# Prints the first path that others than root or its group can write ("loose"), the links that may lead out of
# the tree ("link"), and as ls lists them, one path that root's group can write and all those that have an ACL.
# A conda's envs and pkgs are its users' own.
walk_tree() {
    # shellcheck disable=SC2016 # for the inner shell
    local list_acls='ls -dlnU -- "$@" | sed -n -e 1p -e "/^.\{10\}+/p"'
    find . \( -path ./envs -o -path ./pkgs \) -prune -o \
        \( -name "*$NL*" -o -lname "*$NL*" \) -printf 'loose %h\n' -quit -o \
        -type l \( -lname '/*' -o -lname '*envs*' -o -lname '*pkgs*' -o -lname '*..*' \
        ! \( -path './*/*' -lname '../*' ! -lname '../*..*' \) \
        ! \( -path './*/*/*' -lname '../../*' ! -lname '../../*..*' \) \) -printf 'link %p\n' -o \
        ! -type f ! -type d -o \
        \( ! -uid 0 -o -perm -002 -o -perm -020 ! -gid 0 \) -printf 'loose %p\n' -quit -o \
        -perm -020 -exec sh -c "$list_acls" sh {} +
}

# follow_links FOLDER WALKED FINDING...
follow_links() {
    local tree="$1" walked="$2" finding link links='' end
    shift 2
    for finding; do
        case $finding in
        'link ./'*) link=$tree/${finding#link ./} ;;
        *) continue ;;
        esac
        links=$links$link$NL
        [ -d "$link" ] || continue
        end=$(realpath -- "$link")
        if ! with_lines "$walked" is_within "$end"; then
            walked=$walked$NL$end
            section "tree $end" read_tree "$end" "$walked"
        fi
    done
    [ -z "$links" ] || with_lines "$links" read_chains "$tree"
}

# is_within PATH TREE...: whether one of these walks covers it.
is_within() {
    local path="$1" tree
    shift
    for tree; do
        case $path/ in
        "$tree"/envs/* | "$tree"/pkgs/*) ;;
        "$tree"/*) return 0 ;;
        esac
    done
    return 1
}

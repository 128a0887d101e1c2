# Where profilers and shared condas may be. Each place is a section of its own, since any may be a dead mount.
# They print "path PATH" for what must be judged for its owners, "profiler PATH", "tree FOLDER" for an install,
# and "conda-file PATH" for one of a conda's files that may name other paths.

# The folders on every PATH, and profready's own.
SYSTEM_FOLDERS='/usr/sbin
/usr/bin
/sbin
/bin'
LOCAL_FOLDERS='/usr/local/sbin
/usr/local/bin
/usr/local/lib/profready
/usr/local/lib/profready/sudo-first
/usr/local/lib/profready/sudo-last
/usr/local/lib/profready/env
/usr/local/lib/profready/tools'

OUR_PYTHON=/usr/local/lib/profready/sudo-last/python

# search_everywhere FOLDERS CONDA SEARCH-PATH...
search_everywhere() {
    local folders="$1" conda="$2" top
    shift 2
    section 'place /usr' search_usr
    section 'place /usr/local' with_lines "$LOCAL_FOLDERS" search_folders
    section 'place /usr/local/cuda' search_toolkits
    section 'place /opt/nvidia' search_opt
    with_unique "$folders" search_other_folders "$conda"
    for top; do
        section "place $top" search_tree "$top"
    done
    if [ -n "$conda" ]; then
        section "conda $conda" search_condas "$conda"
    else
        section 'conda /opt' search_usual_condas
    fi
    if [ -L $OUR_PYTHON ]; then section 'conda that is linked' search_linked_conda; fi
    wait
}

# Whatever today's policy names.
search_linked_conda() {
    local python
    python=$(readlink $OUR_PYTHON)
    search_condas "${python%/bin/python}"
}

search_usr() {
    with_lines "$SYSTEM_FOLDERS" search_folders
    search_installs /usr/lib/nsight-* /usr/lib/*-linux-gnu/nsight-*
}

search_toolkits() {
    search_installs /usr/local/lib/profready/tools/* /usr/local/cuda* /usr/local/cuda-*/[Nn]sight* /usr/local/NVIDIA-Nsight-*
}

search_opt() {
    search_installs /opt/nvidia/nsight*/* /opt/nvidia/nsight_systems /opt/nsight-* /opt/cuda /opt/cuda/nsight*
    search_installs /opt/nvidia/hpc_sdk/*/*/profilers/Nsight_* /opt/nvidia/hpc_sdk/*/*/profilers/*/Nsight_*
}

search_usual_condas() {
    search_condas /opt/*conda* /opt/[Mm]*forge* /opt/*conda*/*conda[0-9] /usr/local/*conda* /usr/local/[Mm]*forge*
}

# search_other_folders CONDA FOLDER...: those that a login or sudo adds.
search_other_folders() {
    local conda="$1" folder
    shift
    for folder; do
        while [ "$folder" != "${folder%/}" ]; do folder=${folder%/}; done
        case $folder in /*) ;; *) continue ;; esac
        if ! is_listed "$folder" "$SYSTEM_FOLDERS$NL$LOCAL_FOLDERS"; then
            section "place $folder" search_path_folder "$folder" "$conda"
        fi
    done
}

# search_path_folder FOLDER CONDA: a conda that it belongs to counts too, unless a network makes it too slow to walk.
search_path_folder() {
    search_folders "$1"
    if [ -z "$2" ] && [ -d "${1%/*}/conda-meta" ]; then
        case $(stat -f -c %T -- "$1") in
        nfs* | cifs | smb* | lustre | gpfs | fhgfs | ceph | fuse* | v9fs) ;;
        *) search_condas "${1%/*}" ;;
        esac
    fi
}

search_folders() {
    local folder
    for folder; do
        note_programs "$folder/nsys" "$folder/ncu" "$folder/python" "$folder/conda"
        record folder "$folder" 0 ''
        printf 'path %s\n' "$folder"
    done
}

note_programs() {
    local program
    for program; do
        case $program in *"$NL"*) continue ;; esac
        if [ ! -f "$program" ] || [ ! -x "$program" ]; then continue; fi
        record program "$program" 0 ''
        printf 'path %s\n' "$program"
        case $program in
        /usr/local/lib/profready/sudo-first/*) ;;
        */nsys | */ncu) printf 'profiler %s\n' "$program" ;;
        esac
    done
}

# search_installs FOLDER...: those that are laid out as NVIDIA ships them.
search_installs() {
    local home nsys
    for home; do
        case $home in *"$NL"*) continue ;; esac
        [ -d "$home" ] || continue
        note_programs "$home"/nsys "$home"/ncu "$home"/bin/nsys "$home"/bin/ncu "$home"/target-*/nsys
        for nsys in "$home"/target-*/nsys; do
            if [ -L "${nsys%/*}" ]; then note_stray_importers "$nsys" "$home"/host-*/QdstrmImporter; fi
        done
    done
}

# note_stray_importers NSYS IMPORTER...: Debian links the target folder into the install, but nsys looks for its
# importer beside the real one.
note_stray_importers() {
    local nsys="$1" importer folder
    shift
    for importer; do
        [ -x "$importer" ] || continue
        folder=$(realpath -- "${importer%/*}") || continue
        note_programs "$folder/QdstrmImporter"
        record importer "$nsys" 0 "$folder/QdstrmImporter"
        printf 'tree %s\n' "$folder"
    done
}

# A site's own software tree. Spack's and the HPC SDK's are deep and hold millions of files, so this passes over
# other packages, and over the folders in which no profiler is kept.
search_tree() {
    local hashed='.*-[a-z2-7]{32}' homes
    search_installs "$1" "$1"/* "$1"/*/*
    homes=$(find -L "$1/" -mindepth 1 -maxdepth 11 -regextype posix-extended ! -type d -o -name "*$NL*" -prune -o \
        -iname '*nsight*' -print -prune -o \
        -regex '.*/(\..*|include|lib|lib64|share|src|var|etc|doc|man|examples|envs|pkgs|site-packages|.*_libs)' -prune -o \
        -regex "$hashed" ! -name 'cuda-*' ! -name 'nvhpc-*' -prune)
    with_lines "$homes" search_installs_below
}

search_installs_below() {
    local home
    for home; do
        search_installs "$home" "$home"/20* "$home"/[Nn]sight*
    done
}

search_condas() {
    local prefix packages
    for prefix; do
        case $prefix in *"$NL"*) continue ;; esac
        [ -d "$prefix/conda-meta" ] || continue
        record conda "$prefix" 0 ''
        note_programs "$prefix/bin/python" "$prefix/bin/conda"
        search_installs "$prefix"/nsight-compute-* "$prefix"/nsight-compute/*
        cd -P "$prefix" || continue
        printf 'tree %s\n' "$PWD"
        for packages in "$PWD"/lib/python*/site-packages; do
            printf 'conda-file %s\n' "$packages"/*.pth "$packages"/*.egg-link "$packages"/__editable__* "$packages"/sitecustomize.py
        done
        printf 'conda-file %s\n' "$PWD/bin/python" "$PWD/bin/conda" "$PWD/pyvenv.cfg"
    done
}

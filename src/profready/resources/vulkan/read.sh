# read_vulkan_libraries GLOBS: where the libraries that NVIDIA's manifests name really are.
read_vulkan_libraries() {
    local manifest
    for manifest in $1; do
        case $manifest in
        /usr/share/*nv*.json | /etc/* | /usr/local/*) [ -f "$manifest" ] || continue ;;
        *) continue ;;
        esac
        with_lines "$(grep -saoE '[^"]*lib(GLX|EGL)_nvidia[^"]*' "$manifest")" find_vulkan_library "$manifest"
    done
}

# find_vulkan_library MANIFEST [LIBRARY]
find_vulkan_library() {
    local manifest="$1" library="${2-}" path
    case $library in
    '') return ;;
    /*) set -- "$library" ;;
    */*) set -- "${manifest%/*}/$library" ;;
    *)
        # shellcheck disable=SC2046 # a path a line
        set -- $(ldconfig -p | grep -F "/$library" | sed 's/.* => //') /usr/lib*/"$library" /usr/lib/*-linux-gnu/"$library"
        ;;
    esac
    for path; do
        if [ -e "$path" ]; then record vulkan-library "$manifest" 0 "$(realpath -- "$path")"; fi
    done
}

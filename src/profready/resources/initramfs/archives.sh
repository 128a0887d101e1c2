# Reads an initramfs as a stream, and writes nothing. An image is any number of plain cpio archives
# (microcode, modules that are compressed already), then perhaps a compressed one.

# each_archive IMAGE COMMAND...: runs the command with each archive as its input.
each_archive() {
    local image="$1" offset=0 magic unpacker length
    shift
    while magic=$(od -An -tx1 -j "$offset" -N 4 "$image") && [ "$magic" = ' 30 37 30 37' ]; do
        tail -c +$((offset + 1)) "$image" | "$@" || return
        length=$(tail -c +$((offset + 1)) "$image" | archive_length) || return
        offset=$((offset + length))
    done
    if [ -z "$magic" ] && [ "$offset" != 0 ]; then return 0; fi
    if ! unpacker=$(unpacker_for "$magic"); then
        echo 'its format is not known' >&2
        return 1
    fi
    if [ "$offset" = 0 ]; then
        "$unpacker" -dc <"$image" | "$@"
    else
        tail -c +$((offset + 1)) "$image" | "$unpacker" -dc | "$@"
    fi
}

# An archive ends with its trailer's header and any number of NULs, which grep sees here as z.
archive_length() {
    local match trailer
    match=$(tr 'z\0' '\nz' | grep -abo -m 1 '0000000[Bb]00000000TRAILER!!!z*') || return
    trailer=${match#*:}
    echo $((${match%%:*} + ${#trailer}))
}

unpacker_for() {
    case $1 in
    ' 1f 8b'*) echo gzip ;;
    ' 28 b5 2f fd') echo zstd ;;
    ' fd 37 7a 58' | ' 5d 00 00'*) echo xz ;;
    ' 02 21 4c 18') echo lz4 ;;
    ' 42 5a 68'*) echo bzip2 ;;
    ' 89 4c 5a 4f') echo lzop ;;
    *) return 1 ;;
    esac
}

# As `ls -l` would.
list_archive() {
    if has cpio; then cpio -tvn --quiet -C 65536; else bsdtar -tvf -; fi
}

# print_from_archive PATTERN...: the files that match, one after the other, in the archive's order.
print_from_archive() {
    if has cpio; then
        cpio -i --quiet -C 65536 --to-stdout "$@"
    else
        bsdtar -xOf - "$@" 2>/dev/null || true # it fails where a pattern matches nothing
    fi
}

# originals_of IMAGE: how the names start under which the images from before profready wait for a rollback.
originals_of() { printf '/var/lib/profready/%s.before-' "$(printf %s "${1#/}" | tr / -)"; }

# original_of IMAGE: the name holds the sum of the image that took its place, so once anyone rebuilds that,
# there is no original to be found.
original_of() {
    local sum
    sum=$(sha256sum <"$1") || return
    printf '%s\n' "$(originals_of "$1")${sum%% *}"
}

# Gets an archive onto the host.

# is_whole FILE SHA256
is_whole() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]; }

# prepare_upload ARCHIVE SHA256 BYTES KILOBYTES-UNPACKED: replies "there" where an earlier run left it,
# and "wanted" where there is room for it.
prepare_upload() {
    local packed=$(($3 / 1024)) needed="$4" place=/usr/local/lib/profready/tools answer
    until [ -d "$place" ]; do place=${place%/*}; done
    if is_whole "$1" "$2"; then
        answer=$(has_room "$place" "$needed") && answer=there
    else
        if [ "$(stat -L -c %d "$place")" = "$(stat -L -c %d /var/lib)" ]; then needed=$((needed + packed)); fi
        answer=$(has_room "$place" "$needed" && has_room /var/lib "$packed") && answer=wanted
    fi
    reply upload '' 0 "$answer"
}

# receive_upload ARCHIVE SHA256 BYTES: from standard input. An upload that is cut off leaves nothing.
receive_upload() {
    local archive="$1" part="$1.part$$" answer
    trap '' HUP INT PIPE
    umask 077
    rm -f "$archive".part*
    if ! answer=$(mkdir -p "${archive%/*}" 2>&1 && head -c "$3" 2>&1 >"$part"); then
        answer="the upload failed: $answer"
    elif is_whole "$part" "$2"; then
        answer=$(mv -fT "$part" "$archive" 2>&1) && answer=there
    else
        answer='the upload arrived with the wrong checksum'
    fi
    rm -f "$part"
    rmdir --ignore-fail-on-non-empty "${archive%/*}"
    reply upload '' 0 "$answer"
}

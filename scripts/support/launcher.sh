#!/bin/bash -p
# rx: this script, then a gzipped tar archive. It unpacks the archive once and becomes the program.
# bash, since dash drops variables whose names it dislikes; -p, so that it reads no start-up file
# and imports no function. Names start with _rx_, since assigning to an exported one would leak.

_rx_hash=@HASH@
_rx_offset=@OFFSET@
_rx_files=(@FILES@)

# In a shared folder such as /tmp, someone else may have made the cache first.
_rx_ours() { [[ -d $1 && -O $1 && ! -L $1 ]]; }

# Cleaners of temporary files remove single files, so the folder alone proves nothing.
_rx_whole() {
    for _rx_file in "${_rx_files[@]}"; do
        [[ -e $1/$_rx_file ]] || return
    done
}

_rx_unpack() (
    set -o pipefail
    PATH=/usr/bin:/bin:$PATH
    unset GZIP TAR_OPTIONS
    umask 077
    mkdir -p "$1" || exit
    _rx_ours "$1" || { echo "it is a link, or someone else's" >&2; exit 1; }
    chmod 700 "$1" && scratch=$(mktemp -d "$1/unpacking.XXXXXX") || exit
    trap 'rm -rf "$scratch"' EXIT
    new=$scratch/$_rx_hash
    mkdir "$new" && : >"$new/used" || exit
    tail -c "+$((_rx_offset + 1))" <"$0" | gzip -dc | tar -xmof - -C "$new" || exit
    [[ -x $new/rx ]] || { echo "programs may not run there" >&2; exit 1; }
    find "$new" -type f -exec sync {} +
    # A rename onto a folder with files in it fails, so of two at once the first wins.
    mv "$new" "$1/" && exit
    for file in "${_rx_files[@]}"; do
        [[ -e $1/$_rx_hash/$file ]] && continue
        mkdir -p "$(dirname "$1/$_rx_hash/$file")" && mv -f "$new/$file" "$1/$_rx_hash/$file" || exit
    done
)

_rx_exec_from() {
    _rx_ours "$1" && _rx_whole "$1/$_rx_hash" && [[ -x $1/$_rx_hash/rx ]] || return
    # Other versions remove this one only when this file is old.
    { : >"$1/$_rx_hash/used"; } 2>/dev/null
    exec "$1/$_rx_hash/rx" "${@:2}"
}

_rx_caches=()
if [[ $XDG_CACHE_HOME == /* ]]; then
    _rx_caches+=("$XDG_CACHE_HOME/rx/bundles")
elif [[ $HOME == /* ]]; then
    _rx_caches+=("$HOME/.cache/rx/bundles")
fi
if [[ $TMPDIR == /* ]]; then
    _rx_caches+=("$TMPDIR/rx-bundles-$EUID")
else
    _rx_caches+=("/tmp/rx-bundles-$EUID" "/var/tmp/rx-bundles-$EUID")
fi

for _rx_cache in "${_rx_caches[@]}"; do
    _rx_exec_from "$_rx_cache" "$@"
done
for _rx_cache in "${_rx_caches[@]}"; do
    _rx_error=$(_rx_unpack "$_rx_cache" 2>&1 </dev/null)
    _rx_exec_from "$_rx_cache" "$@"
done
_rx_error=${_rx_error#$'\n'}
echo "rx could not unpack itself into $_rx_cache: ${_rx_error%%$'\n'*}" >&2
echo "Point XDG_CACHE_HOME at a writable disk with room; if this file is damaged, fetch it again." >&2
exit 2

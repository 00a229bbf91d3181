# shellcheck shell=bash
_rx_complete() {
    local paths word
    COMPREPLY=()
    {
        read -r paths
        while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
    } < <("${1/#\~/$HOME}" _complete "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null </dev/null)
    case $paths in
    file) compopt -o default ;;
    dir) compopt -o dirnames ;;
    esac
    if [[ ${COMPREPLY[0]-} == *: ]]; then compopt -o nospace; fi
}
complete -o nosort -F _rx_complete rx

#compdef rx
_rx() {
    local -a before lines whole begun
    local line word result=1
    before=("${(@Q)words[1,CURRENT-1]}" "$PREFIX")
    compset -P 1 '--[^=]##='
    lines=("${(@f)$("${before[1]/#\~/$HOME}" _complete "${(j: :)${(@qq)before}}" "$PREFIX" \
        2>/dev/null </dev/null)}")
    for line in "${(@)lines[2,-1]}"; do
        # _describe takes WORD:DESCRIPTION, and reads backslashes in both.
        word=${${line%%$'\t'*}//:/\\:}
        if [[ $word == *: ]]; then
            begun+=("$word")
        elif [[ $line == *$'\t'* ]]; then
            whole+=("$word:${${line#*$'\t'}//\\/\\\\}")
        else
            whole+=("$word")
        fi
    done
    _describe -V rx whole -- begun -S '' && result=0
    case $lines[1] in
    file) _files && result=0 ;;
    dir) _files -/ && result=0 ;;
    esac
    return result
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _rx "$@"; else compdef _rx rx; fi

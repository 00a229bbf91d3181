function __rx_complete
    set -l before (commandline -opc)
    set -l token (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $before[1])
    type -q -- $program; or return
    set -l line (string join ' ' -- (string escape -- $before) "$token")
    set -l lines ($program _complete "$line" "$token" 2>/dev/null </dev/null)
    string join \n -- $lines[2..]
    switch "$lines[1]"
        case file
            # What fish offers after a command that it does not know.
            complete -C "__rx_unknown $token"
        case dir
            __fish_complete_directories "$token"
    end
end
complete -c rx -e
complete -c rx --no-files --keep-order -a '(__rx_complete)'

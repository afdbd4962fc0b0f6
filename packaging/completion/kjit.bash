# Completion of kjit for bash.
# shellcheck shell=bash

_kjit() {
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"$line" # COMP_WORDS is also split at each =
    [[ $line != *' ' ]] || words+=('')
    mapfile -t COMPREPLY < <("$1" complete -- "${words[@]:1}" 2>/dev/null)

    if [[ ${COMPREPLY[0]-} == *= ]]; then
        compopt -o nospace 2>/dev/null
    elif [[ ${words[-1]} == *=* && $COMP_WORDBREAKS == *=* ]]; then
        COMPREPLY=("${COMPREPLY[@]#*=}")
    fi
}

complete -o default -F _kjit kjit

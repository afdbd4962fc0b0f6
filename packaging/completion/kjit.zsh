#compdef kjit

local -a offers
offers=(${(f)"$(${~words[1]} complete -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
if (($#offers)); then
    compadd -Q -S '' -- ${(M)offers:#*=}
    compadd -Q -- ${offers:#*=}
else
    compset -P '*='
    _files
fi

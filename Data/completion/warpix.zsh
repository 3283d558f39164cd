#compdef warpix elastix transformix
# Asks the completion for bash, which is installed beside this.

local script=${functions_source[_warpix]:A:h:h:h}/bash-completion/completions/warpix
local -a typed=("${(@Q)words[1,CURRENT-1]}") lines
if compset -P 1 '--*='; then typed+=("${IPREFIX%=}"); fi
lines=("${(@f)$(bash -c 'source "$0" && _warpix_candidates "$@"' $script "${(@)typed}" "${(Q)PREFIX}")}")

local -i before=$compstate[nmatches]
compadd -- "${(@)lines[2,-1]}"
case $lines[1] in
  files) _files ;;
  folders) _files -/ ;;
esac
(( compstate[nmatches] > before ))

# Completes warpix, elastix and transformix from their own --help, so it has no list to keep up to date.
# shellcheck shell=bash

# Prints a line for each command and flag of a help page: its name, its kind of value, and its choices.
_warpix_help() {
  "$@" --help 2> /dev/null | awk '
    function flush(   i, choices) {
      if (match(type, /[{].*[}]/)) choices = substr(type, RSTART + 1, RLENGTH - 2)
      else if (type == "all") choices = type
      else if (text ~ /^([^ ]+, )+[^ ]+ or /) choices = text
      gsub(/,| or |\[[^]]*\]|[(;].*/, " ", choices)
      for (i = 1; i <= count; i++) print flags[i], (type == "" ? "none" : type), choices
      count = 0
    }
    /^    / && count { if (text == "") { text = $0; sub(/^ +/, "", text) }; next }
    { flush() }
    /^[^ ]/ { areCommands = /^Subcommands/ }
    areCommands && /^  [a-z]/ { print $1, "command" }
    /^  -/ {
      head = substr($0, 3); text = type = ""
      if (match(head, /  +/)) { text = substr(head, RSTART + RLENGTH); head = substr(head, 1, RSTART - 1) }
      sub(/ (REQUIRED|Needs:|Excludes:).*/, "", head)
      gsub(/, ?-/, " -", head)
      total = split(head, words, " ")
      for (i = 1; i <= total; i++) {
        if (words[i] ~ /^-/) flags[++count] = words[i]
        else if (type == "") type = words[i]
      }
    }
    END { flush() }'
}

# Takes the words up to the cursor. Prints "files", "folders" or "words", and then further candidates.
_warpix_candidates() {
  local command=("${1/#\~\//$HOME/}") current=${*: -1} previous=${*: -2:1}
  local help word name type choices kind=files found=() commands=()
  help=$'\n'$(_warpix_help "${command[@]}")
  for word in "${@:2:$#-2}"; do
    [[ $help == *$'\n'"$word command"* ]] || break
    command+=("$word")
    help=$'\n'$(_warpix_help "${command[@]}")
  done

  local takes_value=
  while read -r name type choices; do
    if [[ $type == command ]]; then
      commands+=("$name")
    elif [[ $name == "$previous" && $type != none ]]; then
      takes_value+=x
      read -ra choices <<< "$choices"
      found+=("${choices[@]}")
      case $type in
        DIR) kind=folders ;;
        FILE* | IMAGE | POINTS | OUT* | KERNEL) kind=files ;;
        *) [[ $takes_value == x ]] && kind=words ;;
      esac
    fi
  done <<< "$help"

  # Every argument of elastix and transformix follows a flag.
  if [[ ! $takes_value ]]; then
    if [[ $current == -* || ${1##*/} != warpix ]]; then
      kind=words
      while read -r name _; do [[ $name == -* ]] && found+=("$name"); done <<< "$help"
    elif ((${#commands[@]} > 0)); then
      kind=words
      found=("${commands[@]}")
    fi
  fi
  echo "$kind"
  for word in "${found[@]}"; do [[ $word == "$current"* ]] && printf '%s\n' "$word"; done
  return 0
}

_warpix() {
  local words=("${COMP_WORDS[@]:0:COMP_CWORD+1}") lines
  # bash splits --preset=rigid into three words.
  if [[ ${words[-1]} == = ]]; then
    words[-1]=
  elif [[ ${words[-2]} == = ]]; then
    words=("${words[@]:0:${#words[@]}-2}" "${words[-1]}")
  fi
  mapfile -t lines < <(_warpix_candidates "${words[@]}")
  COMPREPLY=("${lines[@]:1}")
  case ${lines[0]} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
}

complete -F _warpix warpix elastix transformix

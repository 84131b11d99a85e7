# shellcheck shell=bash
_weir() {
  local current=${COMP_WORDS[COMP_CWORD]} word
  COMPREPLY=()
  while read -r word; do
    # Options are offered only after a dash, so that otherwise Bash falls back on files.
    if [[ $word == "$current"* && ($word != -* || $current == -*) ]]; then COMPREPLY+=("$word"); fi
  done < <("${COMP_WORDS[0]}" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}")
}
complete -o default -F _weir weir

# shellcheck shell=bash
# jobctl's completion for bash. Where jobctl offers nothing, bash offers files.
_jobctl() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" completion words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _jobctl jobctl

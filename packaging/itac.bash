# shellcheck shell=bash
# Completion for itac. Commands and options come from its help, so they are always current.

_itac() {
    local itac=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices='' i
    # Bash makes a word of the = in --mode=trace.
    [[ $word == = ]] && word=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            declare -F _command_offset >/dev/null && _command_offset $((i + 1))
            return
        fi
    done

    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        choices=$("$itac" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $previous == --mode ]]; then
        choices='trace profile hotspots locks check off'
    elif [[ $previous == --* && $word != -* ]]; then
        choices=$("$itac" help "$command" 2>/dev/null |
            grep -oE -- "$previous [a-z0-9]+(\|[a-z0-9]+)+" | cut -d' ' -f2 | tr '|' ' ')
    elif [[ $word == -* ]]; then
        choices="--help $("$itac" help "$command" 2>/dev/null | grep -oE -- '--[a-z][a-z0-9-]*')"
    elif [[ $command == config ]] && ((COMP_CWORD == 2)); then
        choices='check init suggest reference'
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -o default -F _itac itac

# jobctl's completion for fish.
function __jobctl_offers
    set -l typed (commandline -opc)
    set -l word (commandline -ct)
    $typed[1] completion words -- $typed[2..] "$word" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$word"
end
complete --command jobctl --no-files --arguments '(__jobctl_offers)'

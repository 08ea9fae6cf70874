jobctl_library(cli jobctl_config jobctl_csv jobctl_fingerprint jobctl_http jobctl_snapshot)
jobctl_program(jobctl jobctl_cli STATIC)
# CLI11 is so large that it is best built alone.
set_source_files_properties(arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

jobctl_embed(jobctl_cli shells/jobctl.bash completion_bash.inc)
jobctl_embed(jobctl_cli shells/_jobctl completion_zsh.inc)
jobctl_embed(jobctl_cli shells/jobctl.fish completion_fish.inc)

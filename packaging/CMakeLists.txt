# What is installed beside the programs, and the Debian package of it all.

set(shells ${PROJECT_SOURCE_DIR}/client/cli/shells)
install(FILES ${shells}/jobctl.bash DESTINATION share/bash-completion/completions RENAME jobctl)
install(FILES ${shells}/_jobctl DESTINATION share/zsh/vendor-completions)
install(FILES ${shells}/jobctl.fish DESTINATION share/fish/vendor_completions.d)

# The unit names the program by its path, which `cmake --install --prefix` tells only then.
install(CODE "
  get_filename_component(CMAKE_INSTALL_PREFIX \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/jobctl.service.in\"
                 \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/systemd/user/jobctl.service\"
                 @ONLY NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES
       \"\${CMAKE_INSTALL_PREFIX}/share/systemd/user/jobctl.service\")")

install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/python/jobctl DESTINATION lib/python3/dist-packages
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        DESTINATION share/doc/jobctl USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE
        DESTINATION share/doc/jobctl)

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The jobctl project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Queue training jobs, and explain why two runs differ")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "jobctl runs training jobs on local GPUs or through provider plugins, records
the hardware and environment of every run, and ranks and compares the results.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, git, python3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "dataset-fashion-mnist, openmpi-bin, openssh-client")
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)

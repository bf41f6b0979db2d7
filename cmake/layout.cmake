# Where things are installed. Programs find each other by paths relative to themselves, so an
# installed tree can be moved, and the build tree has the same shape under stage/.

set(ITAC_BIN_DIR bin CACHE STRING "Commands, relative to the prefix")
set(ITAC_SLIB_DIR slib CACHE STRING "libVT.so and its siblings, relative to the prefix")
set(ITAC_LIBEXEC_DIR libexec/itac CACHE STRING "The aggregator, relative to the prefix")
set(ITAC_PLUGIN_DIR lib/slurm CACHE STRING "The Slurm plugin, relative to the prefix")
set(ITAC_STAGE ${PROJECT_BINARY_DIR}/stage)

add_compile_definitions(
  ITAC_BIN_DIR="${ITAC_BIN_DIR}" ITAC_SLIB_DIR="${ITAC_SLIB_DIR}"
  ITAC_LIBEXEC_DIR="${ITAC_LIBEXEC_DIR}" ITAC_PLUGIN_DIR="${ITAC_PLUGIN_DIR}")

# Builds `target` into the stage and installs it, both in `directory`.
function(itac_install target directory)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${ITAC_STAGE}/${directory}
    LIBRARY_OUTPUT_DIRECTORY ${ITAC_STAGE}/${directory}
    ARCHIVE_OUTPUT_DIRECTORY ${ITAC_STAGE}/${directory})
  install(TARGETS ${target} DESTINATION ${directory})
endfunction()

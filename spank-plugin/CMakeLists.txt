option(ITAC_PLUGIN "Build the Slurm plugin" ON)
if(NOT ITAC_PLUGIN)
  return()
endif()

find_path(SLURM_INCLUDE_DIR slurm/spank.h DOC "The folder that holds slurm/spank.h")
if(NOT SLURM_INCLUDE_DIR)
  message(FATAL_ERROR "slurm/spank.h was not found. Install Slurm's development package, name its "
          "folder with -DSLURM_INCLUDE_DIR=DIR, or do without the plugin: -DITAC_PLUGIN=OFF.")
endif()

# Slurm's symbols come from the process that loads the plugin.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(itac_plugin MODULE ${sources})
set_target_properties(itac_plugin PROPERTIES PREFIX "" OUTPUT_NAME itac)
target_include_directories(itac_plugin SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
target_link_libraries(itac_plugin PRIVATE itac_launcher itac_config)
# It can register an exit handler, which runs after Slurm has closed it.
target_link_options(itac_plugin PRIVATE -Wl,-z,nodelete)
itac_install(itac_plugin ${ITAC_PLUGIN_DIR})

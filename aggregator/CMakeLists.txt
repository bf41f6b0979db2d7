# Linked into the plugin and the collector, so it needs nothing but libc.
add_library(itac_launcher STATIC arena_setup.c control.c launcher.c meeting.c run_identity.c spawn.c)
target_link_libraries(itac_launcher PUBLIC itac_config_core itac_common)

add_library(itac_run_folder STATIC run_folder.c election.c stf_link.c)
target_link_libraries(itac_run_folder PUBLIC itac_config_core itac_common)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS daemon/*.c)
add_executable(itac-aggregator ${sources})
target_link_libraries(itac-aggregator PRIVATE itac_launcher itac_run_folder itac_config itac_trace
                                              Threads::Threads)
itac_install(itac-aggregator ${ITAC_LIBEXEC_DIR})

file(GLOB extensions CONFIGURE_DEPENDS daemon/*/*.cmake)
foreach(extension ${extensions})
  include(${extension})
endforeach()

# ITAC's library names and layout, beside libVT.so.
set(vt ${CMAKE_CURRENT_LIST_DIR})

function(itac_install_file source directory name)
  configure_file(${source} ${ITAC_STAGE}/${directory}/${name} ${ARGN})
  install(FILES ${ITAC_STAGE}/${directory}/${name} DESTINATION ${directory})
endfunction()

function(itac_install_link target directory name)
  file(MAKE_DIRECTORY ${ITAC_STAGE}/${directory})
  file(CREATE_LINK ${target} ${ITAC_STAGE}/${directory}/${name} SYMBOLIC)
  install(FILES ${ITAC_STAGE}/${directory}/${name} DESTINATION ${directory})
endfunction()

itac_install_file(${vt}/include/VT.h include VT.h COPYONLY)
itac_install_file(${vt}/include/VT.inc include VT.inc COPYONLY)
itac_install_file(${vt}/vars.sh.in env vars.sh @ONLY)
itac_install_link(../env/vars.sh ${ITAC_BIN_DIR} itacvars.sh)
itac_install_link(../${ITAC_SLIB_DIR} intel64 slib)

target_link_options(VT PRIVATE -Wl,--version-script=${vt}/versions.map)

# The one collector survives crashes, finds idle time and needs no MPI.
foreach(sibling fs im cs)
  itac_install_link(libVT.so ${ITAC_SLIB_DIR} libVT${sibling}.so)
  itac_install_link(libVT.a lib libVT${sibling}.a)
endforeach()

# The objects and static libraries in ARGN become lib/lib`name`.a.
function(itac_archive name dependencies)
  set(archive ${ITAC_STAGE}/lib/lib${name}.a)
  add_custom_command(
    OUTPUT ${archive}
    COMMAND ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} AR=${CMAKE_AR} OBJCOPY=${CMAKE_OBJCOPY}
            ${vt}/static/make-archive ${archive} ${ARGN}
    DEPENDS ${vt}/static/make-archive ${dependencies}
    COMMAND_EXPAND_LISTS)
  add_custom_target(${name}_archive ALL DEPENDS ${archive})
  install(FILES ${archive} DESTINATION lib)
endfunction()

add_library(itac_null OBJECT ${vt}/accepted.c ${vt}/api.c ${vt}/definitions.c ${vt}/fortran.c
                             ${vt}/null/recorder.c)
add_library(VTnull SHARED $<TARGET_OBJECTS:itac_null>)
target_link_libraries(VTnull PRIVATE Threads::Threads)
target_link_options(VTnull PRIVATE -Wl,-Bsymbolic)
itac_install(VTnull ${ITAC_SLIB_DIR})
itac_archive(VTnull "itac_null;$<TARGET_OBJECTS:itac_null>" $<TARGET_OBJECTS:itac_null>)

add_library(itac_static OBJECT entries.S ${vt}/static/abi.c ${vt}/static/lookup.c)
target_compile_definitions(itac_static PRIVATE ITAC_STATIC ITAC_PREFIX="${CMAKE_INSTALL_PREFIX}")
target_link_libraries(itac_static PRIVATE itac_config_core)
set(objects $<TARGET_OBJECTS:itac_static> $<TARGET_OBJECTS:itac_collector>)
set(libraries itac_launcher itac_config_core itac_functions itac_common)
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE library_files)
itac_archive(VT "itac_static;itac_collector;${objects};${libraries}"
             --mpi ${PROJECT_SOURCE_DIR}/trace/mpi_calls.def ${objects} ${library_files})

# objcopy cannot hide names in the compiler's own intermediate code.
foreach(target itac_null itac_static itac_collector ${libraries})
  target_compile_options(${target} PRIVATE -fno-lto)
endforeach()

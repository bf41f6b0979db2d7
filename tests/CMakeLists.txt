pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_library(unit_main OBJECT support/unit.c)
target_link_libraries(unit_main PUBLIC PkgConfig::CHECK)
add_custom_target(unit_tests)

# One program a file. unit/AREA_test.cmake, if there is one, can add to the target AREA_test.
file(GLOB suites CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${suites})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_main itac_libraries Threads::Threads m)
  include(unit/${name}.cmake OPTIONAL)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Tools for the tests, such as generators and fuzz targets, bring their own CMakeLists.txt.
file(GLOB tools CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(tool ${tools})
  get_filename_component(directory ${tool} DIRECTORY)
  add_subdirectory(${directory})
endforeach()

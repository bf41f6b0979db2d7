cmake_minimum_required(VERSION 3.18)
project(slurm-itac VERSION 0.1.0 LANGUAGES C ASM)

option(ITAC_WERROR "Treat compiler warnings as errors" OFF)
option(ITAC_TESTS "Build the tests" OFF)
set(ITAC_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/layout.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE ITAC_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation> -ffunction-sections -fdata-sections
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= $<$<BOOL:${ITAC_WERROR}>:-Werror>)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
if(ITAC_SANITIZE)
  add_compile_options(-fsanitize=${ITAC_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${ITAC_SANITIZE})
endif()

foreach(part common config trace aggregator collector summarizer viewer cli spank-plugin
             module-files packaging docs)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

if(ITAC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(itac_common STATIC ${sources})
target_link_libraries(itac_common PUBLIC ${CMAKE_DL_LIBS})

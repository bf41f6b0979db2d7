# The style sheet, as the bytes of a C array.
set(style ${CMAKE_CURRENT_LIST_DIR}/report.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${style})
file(READ ${style} style_bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," style_bytes ${style_bytes})
file(CONFIGURE OUTPUT generated/report_style.inc CONTENT "${style_bytes}\n")
target_include_directories(itac_summarizer PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

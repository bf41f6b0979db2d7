pkg_check_modules(UNWINDING REQUIRED IMPORTED_TARGET libdw libelf)
target_link_libraries(itac-aggregator PRIVATE PkgConfig::UNWINDING)

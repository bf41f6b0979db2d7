pkg_check_modules(OTF2 REQUIRED IMPORTED_TARGET GLOBAL otf2>=3.0)
target_link_libraries(itac_summarizer PUBLIC PkgConfig::OTF2)

target_sources(channels_test PRIVATE ${PROJECT_SOURCE_DIR}/collector/channels.c)

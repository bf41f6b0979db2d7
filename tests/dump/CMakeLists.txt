add_executable(trace_dump trace_dump.c)
target_link_libraries(trace_dump PRIVATE itac_trace Threads::Threads)

add_library(made_job STATIC made_job.c model_job.c)
target_link_libraries(made_job PUBLIC itac_trace itac_common)

add_executable(make_halo_trace make_halo_trace.c)
target_link_libraries(make_halo_trace PRIVATE made_job)

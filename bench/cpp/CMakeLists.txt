weir_add_library(bench_operators operators.cpp)
add_executable(bench_ceiling ceiling.cpp)
set_target_properties(bench_ceiling PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

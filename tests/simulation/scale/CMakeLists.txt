weir_program(weir-simulate-scale weir_simulation)
target_compile_options(weir-simulate-scale PRIVATE -O1)
add_test(NAME simulation_at_scale COMMAND weir-simulate-scale 100)

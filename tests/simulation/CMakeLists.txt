weir_library(weir_simulation FLAT
  USES weir_jobmanager_core weir_taskmanager_core weir_plan weir_operators)
weir_program(weir-simulate weir_simulation)
# More optimisation of the harness costs more time than it saves.
target_compile_options(weir_simulation PRIVATE -O1)
target_compile_options(weir-simulate PRIVATE -O1)

add_test(NAME simulation COMMAND weir-simulate --seeds 300)
# Another process has other addresses and hash seeds, on which no run may depend.
add_test(NAME simulation_replays
  COMMAND sh -c "test \"$(\"$0\" --seeds 30)\" = \"$(\"$0\" --seeds 30)\"" $<TARGET_FILE:weir-simulate>)

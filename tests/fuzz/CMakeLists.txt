# The targets' bodies are also a test, which replays the seeds, so that they cannot rot.
weir_test(fuzz_seeds_test FLAT
  USES weir_connectors weir_expression weir_network weir_plan weir_state PkgConfig::utf8proc)
if(WEIR_FUZZ)
  include(libfuzzer/fuzzers.cmake)
endif()

# fuzz-NAME for each target, from only the sources that it needs, instrumented.
set(sanitizers address,undefined,float-cast-overflow)
add_library(fuzz_settings INTERFACE)
target_include_directories(fuzz_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzz_settings INTERFACE _GLIBCXX_ASSERTIONS)
target_compile_options(fuzz_settings INTERFACE -fsanitize=fuzzer-no-link,${sanitizers}
  -fno-sanitize=vptr,function,object-size -fno-sanitize-recover=all)
target_link_options(fuzz_settings INTERFACE -fsanitize=fuzzer,${sanitizers})
target_link_libraries(fuzz_settings INTERFACE fmt::fmt absl::strings PkgConfig::xxhash)

# weir_fuzzed(NAME SOURCES pattern... [USES target...]): a part of Weir, compiled as one file.
function(weir_fuzzed name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM arg_SOURCES REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_library(fuzzed_${name} STATIC ${sources})
  set_target_properties(fuzzed_${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(fuzzed_${name} PUBLIC fuzz_settings ${arg_USES})
endfunction()

# These are slow to compile and parse nothing, so they stay plain.
file(GLOB plain CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/common/*.cpp)
list(FILTER plain EXCLUDE REGEX "(_codec|/job_graph|/version)\\.cpp$")
add_library(fuzz_log STATIC ${plain})
target_include_directories(fuzz_log PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_log PRIVATE absl::strings spdlog::spdlog nlohmann_json::nlohmann_json)
target_compile_options(fuzz_log PRIVATE -O0)

weir_fuzzed(api SOURCES api/batch api/buffer api/column api/error api/file_system api/keys
  api/schema api/setting api/state api/units)
weir_fuzzed(codecs SOURCES common/*_codec common/fs/path USES fuzzed_api weir_proto)
weir_fuzzed(expression SOURCES operators/expression/*
  USES fuzzed_api PkgConfig::re2 PkgConfig::utf8proc)
weir_fuzzed(formats SOURCES operators/connectors/formats/* operators/connectors/utf8
  operators/connectors/files/file_content operators/connectors/files/file_reader
  USES fuzzed_expression absl::time simdjson::simdjson ZLIB::ZLIB)
weir_fuzzed(document SOURCES plan/document plan/parameters
  USES fuzzed_api yaml-cpp PkgConfig::utf8proc)
weir_fuzzed(configuration SOURCES common/config/conf* common/config/options/*
  common/config/environment common/config/keys
  common/config/memory common/config/reporters common/config/values
  USES fuzzed_document fuzz_log)
weir_fuzzed(frames SOURCES taskmanager/network/wire USES fuzzed_codecs)
weir_fuzzed(storage SOURCES state/storage/blocks state/storage/layout state/storage/records
  state/storage/snapshot_writer state/snapshot/* state/tools/contents state/tools/survey
  USES fuzzed_codecs fuzz_log absl::flat_hash_map)
weir_fuzzed(snapshot SOURCES state/hashmap/* state/keyed/* state/operator_*
  USES fuzzed_storage absl::btree)
target_link_libraries(fuzzed_storage PUBLIC fuzzed_snapshot)

foreach(body Expression Formats Configuration Frames Snapshot)
  string(TOLOWER ${body} name)
  add_executable(fuzz-${name} ${name}.cpp libfuzzer/entry.cpp)
  target_compile_definitions(fuzz-${name} PRIVATE WEIR_FUZZ_TARGET=${body})
  target_link_libraries(fuzz-${name} PRIVATE fuzzed_${name})
  set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()
target_sources(fuzz-snapshot PRIVATE libfuzzer/snapshot_mutator.cpp)

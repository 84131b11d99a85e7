weir_library(weir_jobmanager_core FLAT
  USES weir_state weir_config weir_libraries weir_metrics weir_proto_ha
  PRIVATE absl::strings)
foreach(folder checkpoint diagnosis ha job)
  weir_glob(sources ${folder} FALSE)
  target_sources(weir_jobmanager_core PRIVATE ${sources})
endforeach()
weir_library(weir_control_server DIRECTORY rpc USES weir_jobmanager_core
  PRIVATE weir_proto_service weir_net)
weir_library(weir_rest DIRECTORY rest
  USES weir_jobmanager_core
  PRIVATE weir_plan weir_net absl::strings nlohmann_json::nlohmann_json)
# Optimising the JSON templates costs far more time than it saves.
target_compile_options(weir_rest PRIVATE -O1)

file(GLOB web_files CONFIGURE_DEPENDS web/src/*)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_custom_command(
  OUTPUT web_files.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${web_files}" -DOUTPUT=web_files.cpp -P ${embed}
  DEPENDS ${web_files} ${embed}
  VERBATIM)
target_sources(weir_rest PRIVATE web_files.cpp)

weir_library(weir_jobmanager_daemon DIRECTORY daemon
  USES weir_daemon
  PRIVATE weir_control_server weir_rest weir_prometheus weir_ha)
weir_program(weir-jobmanager weir_jobmanager_daemon)

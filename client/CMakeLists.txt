weir_library(weir_client
  USES weir_plan weir_config weir_ha weir_security
  PRIVATE weir_fs weir_rocksdb weir_connectors
    absl::strings absl::time CURL::libcurl nlohmann_json::nlohmann_json)
weir_program(weir weir_client CLI11::CLI11)
# These wait on the network and on people, and their libraries are slow to optimise.
set_source_files_properties(main.cpp rest/rest_client.cpp rest/jobmanager_link.cpp
  commands/checkpoints_command.cpp commands/cluster_commands.cpp commands/config_commands.cpp
  commands/state_commands.cpp PROPERTIES COMPILE_OPTIONS -O0)

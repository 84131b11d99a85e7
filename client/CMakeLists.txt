weir_library(weir_client
  USES weir_plan weir_config weir_ha weir_security
  PRIVATE weir_fs weir_rocksdb weir_connectors
    absl::strings absl::time CURL::libcurl nlohmann_json::nlohmann_json)
weir_program(weir weir_client CLI11::CLI11)
# These wait on the network and on people, and their libraries are slow to optimise.
set_source_files_properties(main.cpp rest_client.cpp config_commands.cpp state_commands.cpp
  cluster_commands.cpp checkpoints_command.cpp jobmanager_link.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The core has no sockets and no threads of its own, so that the simulator can run it.
weir_library(weir_network DIRECTORY network USES weir_config)
weir_library(weir_task DIRECTORY task USES weir_libraries weir_network weir_state)
weir_library(weir_taskmanager_core FLAT USES weir_task)
weir_library(weir_taskmanager_daemon DIRECTORY daemon
  USES weir_taskmanager_core weir_metrics
  PRIVATE weir_ha weir_proto_service weir_net Boost::headers)
weir_program(weir-taskmanager
  weir_taskmanager_daemon weir_daemon weir_prometheus weir_operators weir_forst)

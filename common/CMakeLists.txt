weir_library(weir_common FLAT
  USES weir_api weir_proto fmt::fmt Threads::Threads
  PRIVATE absl::strings spdlog::spdlog nlohmann_json::nlohmann_json)
weir_library(weir_fs DIRECTORY fs
  USES weir_common
  PRIVATE weir_config absl::cleanup absl::strings absl::time CURL::libcurl OpenSSL::Crypto pugixml::pugixml)
weir_library(weir_config DIRECTORY config
  USES weir_common
  PRIVATE absl::strings yaml-cpp)
weir_library(weir_security DIRECTORY security
  USES weir_config
  PRIVATE absl::strings gRPC::grpc++ OpenSSL::SSL OpenSSL::Crypto)
weir_library(weir_net DIRECTORY net
  USES weir_security
  PRIVATE absl::strings Boost::headers OpenSSL::SSL)
weir_library(weir_daemon DIRECTORY daemon USES weir_config PRIVATE weir_net absl::cleanup)
weir_library(weir_ha DIRECTORY ha
  USES weir_config
  PRIVATE absl::strings nlohmann_json::nlohmann_json ${ZOOKEEPER_LIBRARY})
weir_library(weir_libraries DIRECTORY library
  USES weir_config
  PRIVATE absl::strings OpenSSL::Crypto ${CMAKE_DL_LIBS})
weir_library(weir_metrics DIRECTORY metrics FLAT USES weir_common PRIVATE absl::strings)
weir_library(weir_prometheus DIRECTORY metrics/prometheus
  USES weir_metrics weir_config
  PRIVATE weir_net prometheus-cpp::core ZLIB::ZLIB)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")
# The programs look for conf/ beside their bin/.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/conf ${PROJECT_BINARY_DIR}/conf SYMBOLIC)

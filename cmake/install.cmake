# cmake --install: the programs, conf/ beside their bin/, and the package that users build against.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(WeirConfigVersion.cmake COMPATIBILITY SameMinorVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME weir)
install(TARGETS weir weir-jobmanager weir-taskmanager DESTINATION bin)
install(DIRECTORY conf DESTINATION . COMPONENT conf) # The Debian package has it elsewhere.
install(FILES deploy/completions/weir.bash DESTINATION share/bash-completion/completions RENAME weir)
install(FILES deploy/completions/weir.fish DESTINATION share/fish/vendor_completions.d)
# The manual, beside what it links to.
install(DIRECTORY docs examples DESTINATION share/weir
  PATTERN demo.sh EXCLUDE PATTERN __pycache__ EXCLUDE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
foreach(folder api testing)
  file(CREATE_LINK ../../include/weir/${folder} ${PROJECT_BINARY_DIR}/links/${folder} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${folder} DESTINATION share/weir)
endforeach()
install(FILES README.md CONTRIBUTING.md DESTINATION share/weir)
install(FILES bench/README.md DESTINATION share/weir/bench)
install(FILES proto/snapshot.proto DESTINATION share/weir/proto)
install(DIRECTORY deploy/grafana deploy/prometheus DESTINATION share/weir/deploy)
install(DIRECTORY api ${PROJECT_BINARY_DIR}/generated/api DESTINATION include/weir
  FILES_MATCHING PATTERN *.h)
install(FILES testing/operator_harness.h DESTINATION include/weir/testing)
install(TARGETS weir_testing DESTINATION lib)
install(FILES cmake/WeirConfig.cmake cmake/WeirLibrary.cmake cmake/library_symbols.map
  ${PROJECT_BINARY_DIR}/WeirConfigVersion.cmake DESTINATION lib/cmake/Weir)

# The same for the libraries in this tree.
add_library(weir_api_headers INTERFACE)
add_library(Weir::api ALIAS weir_api_headers)
target_include_directories(weir_api_headers INTERFACE
  ${PROJECT_BINARY_DIR}/include/api ${PROJECT_BINARY_DIR}/generated)
add_dependencies(weir_api_headers weir_api)
include(cmake/WeirLibrary.cmake)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

foreach(folder api proto common state operators plan taskmanager jobmanager client testing)
  add_subdirectory(${folder})
endforeach()
foreach(program weir weir-jobmanager weir-taskmanager)
  weir_load_libraries(${program})
endforeach()
include(cmake/install.cmake)
include(cmake/package.cmake)
add_subdirectory(bench/cpp)

enable_testing()
add_subdirectory(tests)

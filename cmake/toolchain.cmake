set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Headers are most of the work, so this halves a clean build. Without it, an edit rebuilds less.
option(CMAKE_UNITY_BUILD "Compile each folder as one file" ON)
# No -march: the programs run on any x86-64 or Arm64 server.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -ftree-vectorize -fvect-cost-model=dynamic -DNDEBUG")
add_compile_options(-Wall -Wextra -Wshadow=local -Wno-missing-field-initializers -Werror
  -Wno-subobject-linkage) # It takes the sources that a unity build includes for headers.
add_link_options(LINKER:--as-needed)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

set(WEIR_SANITIZE "" CACHE STRING "The value of -fsanitize, if any")
if(WEIR_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer -DNDEBUG")
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -Wno-error)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

option(WEIR_FUZZ "Add the libFuzzer targets of tests/fuzz, which need Clang" OFF)
if(WEIR_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer -DNDEBUG")
  add_compile_options(-w) # The warnings above are GCC's.
endif()

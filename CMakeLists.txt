cmake_minimum_required(VERSION 3.20)
project(pail VERSION 0.2.2 LANGUAGES NONE)

include(CheckLanguage)
check_language(C)
if(NOT CMAKE_C_COMPILER)
  unset(CMAKE_C_COMPILER CACHE)
  message(FATAL_ERROR "pail needs a C compiler. On Debian or Ubuntu, run:\n"
                      "  apt-get install gcc libc6-dev\n")
endif()
enable_language(C)

set(PAIL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
option(PAIL_TESTS "Build the C tests" OFF)
option(PAIL_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(PAIL_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1 -DNDEBUG")
set(CMAKE_C_FLAGS_DEBUG "-O1 -g")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE PAIL_VERSION="${PROJECT_VERSION}")
# No fused multiply-add: results must not depend on which kernel the CPU picks.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wno-missing-field-initializers
                    -fsigned-char -fno-strict-aliasing -ffp-contract=off -fno-math-errno)
if(PAIL_WERROR)
  add_compile_options(-Werror)
endif()
if(PAIL_SANITIZE)
  add_compile_definitions(PAIL_SANITIZE)
  add_compile_options(-fsanitize=${PAIL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PAIL_SANITIZE})
endif()
if(PAIL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(cmake/dependencies.cmake)
include(cmake/grammar.cmake)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.c)
add_library(engine_objects OBJECT ${engine_sources} ${grammar_sources})
target_include_directories(engine_objects PUBLIC include src ${CMAKE_BINARY_DIR}/generated)
target_link_libraries(engine_objects PUBLIC pail_dependencies)

# The command and the tests link the engine in, which saves the loader's time at each start.
add_library(engine STATIC)
target_link_libraries(engine PUBLIC engine_objects)

include(cmake/products.cmake)
include(cmake/tests.cmake)

cmake_minimum_required(VERSION 3.22)
project(seckill-sim VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Cluster simulator and contention tester for flash-sale locks")

set(SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(WARNINGS_AS_ERRORS "Stop at the first warning, as the tests and CI do" OFF)
option(UNITY "Compile each folder as one unit, which is several times as fast" ON)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
if(SANITIZE)
  add_compile_options(-fsanitize=${SANITIZE} -fno-sanitize-recover=all -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE -O2)
# Depend on our own headers only. apt often updates the system's along with a new package.
string(REPLACE "-MD" "-MMD" CMAKE_DEPFILE_FLAGS_CXX "${CMAKE_DEPFILE_FLAGS_CXX}")

find_package(Boost REQUIRED COMPONENTS context)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(C_LIBRARIES REQUIRED IMPORTED_TARGET
                  hiredis libcurl libmariadb libmd libpq librabbitmq libseccomp libxxhash lua5.1 lua5.1-bitop
                  lua5.1-cjson re2 sqlite3 expat yaml-cpp)
find_library(HTTP_PARSER_LIBRARY http_parser REQUIRED)
find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)

# Lua, messages, scenarios, lessons and the report's page are built in, so the binary stands alone.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     cli/report/html/* lockimpl/*.lua sim/*.lua store/*.lua store/*.sql
     store/base/messages/*.toml scenarios/play/*.toml scenarios/services/spring/src/main/*.java
     scenarios/services/spring/src/main/*.lua
     scenarios/lessons/*.toml scenarios/rubrics/*.toml scenarios/starters/*)
file(GLOB scenarios CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} scenarios/*.toml)
list(APPEND embedded ${scenarios})
list(SORT embedded)
add_custom_command(OUTPUT embedded.cpp DEPENDS ${embedded} cmake/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DROOT=${PROJECT_SOURCE_DIR}
                           -DOUTPUT=embedded.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

file(GLOB_RECURSE code CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     cli/*.cpp cli/*.h lockimpl/*.cpp lockimpl/*.h sim/*.cpp sim/*.h store/*.cpp store/*.h)
add_custom_command(OUTPUT layers.checked DEPENDS ${code} cmake/check_layers.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                           -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake
                   COMMAND ${CMAKE_COMMAND} -E touch layers.checked)

list(REMOVE_ITEM code cli/main.cpp)
add_library(seckill OBJECT ${code} embedded.cpp layers.checked)
target_include_directories(seckill PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(seckill PUBLIC fmt::fmt Threads::Threads nlohmann_json::nlohmann_json
                      PRIVATE Boost::context CLI11::CLI11 simdjson::simdjson spdlog::spdlog
                              tomlplusplus::tomlplusplus PkgConfig::C_LIBRARIES
                              ${HTTP_PARSER_LIBRARY} ${ZOOKEEPER_LIBRARY})
target_compile_definitions(seckill PRIVATE VERSION="${PROJECT_VERSION}")

# Most of the compiler's time goes into headers and templates, which a folder's files share.
set_target_properties(seckill PROPERTIES UNITY_BUILD ${UNITY} UNITY_BUILD_MODE GROUP)
foreach(file IN LISTS code)
  string(REGEX MATCH "^[a-z]+(/[a-z]+/)?" folder ${file})
  if(folder STREQUAL "sim/service/")
    string(REGEX MATCH "^sim/service/[a-z]+/" folder ${file})
  endif()
  string(MAKE_C_IDENTIFIER ${folder} group)
  # Clang's analyser looks into included source files only if the unit has this word in its name.
  set_property(SOURCE ${file} PROPERTY UNITY_GROUP UnifiedSource_${group})
endforeach()

# hiredis.h would declare the functions that this file calls without their C linkage.
set_property(SOURCE store/redis/command_line.cpp PROPERTY UNITY_GROUP UnifiedSource_sds)

# These mostly wait for people or for other processes, and -O1 compiles them a quarter faster.
foreach(group cli_commands_ cli_config_ cli_report_ cli_story_ sim_service_run_
              sim_service_discover_ sim_service_judge_ sim_service_faults_ sim_service_profile_ sim_service_engine_
              sim_service_system_ sim_service_network_ sim_service_stores_ sim_service_wire_
              store_broker_ store_session_ store_sql_ cli_project_)
  set(unit ${PROJECT_BINARY_DIR}/CMakeFiles/seckill.dir/Unity/unity_UnifiedSource_${group}_cxx.cxx)
  set_property(SOURCE ${unit} PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endforeach()
# GCC would otherwise spend 7% of its time collecting garbage.
target_compile_options(seckill PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)

if(UNITY)
  target_precompile_headers(seckill PRIVATE <algorithm> <chrono> <deque> <filesystem> <functional>
                            <map> <memory> <optional> <set> <span> <variant> <vector>
                            <fmt/format.h>)
endif()

add_executable(seckill-sim cli/main.cpp)
target_link_libraries(seckill-sim PRIVATE seckill)

if(NOT SANITIZE)
  add_custom_command(TARGET seckill-sim POST_BUILD VERBATIM BYPRODUCTS seckill-sim.1.gz
                     COMMAND sh ${PROJECT_SOURCE_DIR}/cli/install/man-page.sh
                             $<TARGET_FILE:seckill-sim> seckill-sim.1.gz)
endif()

option(BUILD_TESTING "Add the tests' targets" OFF)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

include(GNUInstallDirs)
install(TARGETS seckill-sim)
install(FILES ${PROJECT_BINARY_DIR}/seckill-sim.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES cli/install/completion.bash RENAME seckill-sim
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY scenarios DESTINATION ${CMAKE_INSTALL_DATADIR}/seckill-sim
        PATTERN "shop.db*" EXCLUDE PATTERN "target" EXCLUDE PATTERN "__pycache__" EXCLUDE)

# cli/install/tarball.sh packs the same files, with the libraries, for other systems.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The seckill-sim project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS redis-server)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "postgresql, mariadb-server, rabbitmq-server, libzookeeper-java, default-jre-headless, python3-redis, python3-psycopg, python3-pymysql, python3-pika, sqlite3")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Races flash-sale orders across processes against real Redis, injects faults,\n\
tries the orders in which requests can run, and checks the ledger.")
include(CPack)

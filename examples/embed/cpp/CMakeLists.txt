# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(host CXX)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(fammm REQUIRED IMPORTED_TARGET fammm>=0.1)

add_executable(host host.cpp)
target_compile_features(host PRIVATE cxx_std_23)
target_link_libraries(host PRIVATE PkgConfig::fammm Threads::Threads)

cmake_minimum_required(VERSION 3.24)
project(classify LANGUAGES CXX)

if(NOT TARGET netc::netc)
  find_package(netc 0.1 REQUIRED)
endif()
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE netc::netc)

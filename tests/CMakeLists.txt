add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)

# One executable per folder of tests, named after the folder of src/ that it covers.
foreach(folder base lang program graph ops engine io pretrained model report cli)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_include_directories(${folder}_test PRIVATE .)
    target_compile_definitions(${folder}_test PRIVATE NETC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(${folder}_test PRIVATE netc_core test_main)
    add_test(NAME ${folder} COMMAND ${folder}_test)
  endif()
endforeach()

target_compile_definitions(cli_test PRIVATE NETC_BINARY_DIR="$<TARGET_FILE_DIR:netc>")
add_dependencies(cli_test netc)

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
target_link_libraries(cli_test PRIVATE netc_cli)
add_dependencies(cli_test netc)

# These see only what a user of the library does.
add_executable(library_test library/library_test.cpp)
target_include_directories(library_test PRIVATE .)
target_compile_definitions(library_test PRIVATE NETC_SOURCE_DIR="${PROJECT_SOURCE_DIR}" $<$<CONFIG:Sanitize>:NETC_SANITIZED>)
target_link_libraries(library_test PRIVATE netc::netc test_main Threads::Threads)
add_test(NAME library COMMAND library_test)

add_subdirectory(${PROJECT_SOURCE_DIR}/samples/library sample)
add_test(NAME sample COMMAND classify ${PROJECT_SOURCE_DIR}/samples/digits.net)
set_tests_properties(sample PROPERTIES PASS_REGULAR_EXPRESSION "That is a 7")

add_test(NAME scaling COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scaling.sh $<TARGET_FILE:netc>)
set_tests_properties(scaling PROPERTIES SKIP_RETURN_CODE 77)

# The Python package. It is put together in this folder of the build, so that the tests can import it from there.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 CONFIG REQUIRED)

# nanobind's own sources are built here too, and its warnings are not ours to fix.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

set(package ${CMAKE_CURRENT_BINARY_DIR}/netc)
nanobind_add_module(netc_module NB_SUPPRESS_WARNINGS NOMINSIZE module.cpp)
target_compile_options(netc_module PRIVATE ${warnings})
target_link_libraries(netc_module PRIVATE netc_api Python::NumPy)
target_link_options(netc_module PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(netc_module PROPERTIES OUTPUT_NAME _netc LIBRARY_OUTPUT_DIRECTORY ${package})

configure_file(netc/__init__.py ${package}/__init__.py COPYONLY)
configure_file(netc/py.typed ${package}/py.typed COPYONLY)
nanobind_add_stub(netc_python MODULE netc._netc OUTPUT ${package}/_netc.pyi PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR}
                  DEPENDS netc_module)

if(NETC_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${PROJECT_SOURCE_DIR}/tests/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};NETC=$<TARGET_FILE:netc>")
endif()

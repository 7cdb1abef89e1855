# Installs into the build folder, for the tests here and those of the docs.
tilealg_add_test(prepare sh -c "rm -rf \"$1\" && DESTDIR= \"$0\" --install \"$2\" --prefix \"$1\""
                 ${CMAKE_COMMAND} ${installed} ${PROJECT_BINARY_DIR})
set_tests_properties(install.prepare PROPERTIES FIXTURES_SETUP installed)

foreach(check symbols headers pkg_config find_package packages)
  tilealg_add_test(${check} ${CMAKE_CURRENT_SOURCE_DIR}/check ${check} ${PROJECT_BINARY_DIR} ${installed})
  set_tests_properties(install.${check} PROPERTIES FIXTURES_REQUIRED installed ENVIRONMENT CC=${CMAKE_C_COMPILER})
endforeach()

# Built once, for all the tests that ask GDAL.
set(helpers "")
if(NOT TILEALG_gdal_MISSING)
  set(helpers tilealg_geo_test_support)
  add_library(${helpers} STATIC files.c oracle.c)
  target_link_libraries(${helpers} PUBLIC tilealg_test_support tilealg::gdal_dependencies)
endif()
foreach(name crs economy guest layouts samples sidecars write)
  tilealg_test(${name} GDAL LIBRARIES ${helpers})
endforeach()
tilealg_test(failures GDAL LIBRARIES ${helpers} -Wl,--wrap=pwrite64,--wrap=fsync)
tilealg_test(fast_deflate)
tilealg_test(scene SOURCES files.c)
tilealg_fuzz(scene)
tilealg_fuzz(file)
tilealg_fuzz(sidecars SEEDS sidecar_seeds)

# The fuzzer starts from small files of each kind, which GDAL makes.
if(helpers)
  add_executable(make_geo_seeds make_seeds.c)
  target_link_libraries(make_geo_seeds PRIVATE ${helpers})
endif()
if(helpers AND TILEALG_FUZZING)
  add_test(NAME geo.make_seeds COMMAND make_geo_seeds WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus_file)
  set_tests_properties(geo.make_seeds PROPERTIES FIXTURES_SETUP geo_seeds)
  set_tests_properties(geo.fuzz_file PROPERTIES FIXTURES_REQUIRED geo_seeds)
endif()

# The locale is the one that the tile tests compile. With LOCPATH set, glibc's newlocale() leaks.
if(helpers AND LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE)
  add_test(NAME geo.guest_in_comma_locale COMMAND test_geo_guest comma)
  set_tests_properties(geo.guest_in_comma_locale PROPERTIES
                       FIXTURES_REQUIRED comma_locale
                       ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}/../tile;ASAN_OPTIONS=detect_leaks=0")
endif()

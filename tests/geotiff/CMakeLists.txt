foreach(name geokeys guest layouts samples sidecars outputs write)
  tilealg_test(${name} GDAL LIBRARIES ${oracle})
endforeach()
tilealg_test(failures GDAL LIBRARIES ${oracle} -Wl,--wrap=pwrite64,--wrap=fsync)
tilealg_test(fast_deflate)
tilealg_fuzz(file)
tilealg_fuzz(sidecars SEEDS sidecar_seeds)

# The fuzzer starts from small files of each kind, which GDAL makes.
if(oracle)
  add_executable(make_geo_seeds make_seeds.c)
  target_link_libraries(make_geo_seeds PRIVATE ${oracle})
endif()
if(oracle AND TILEALG_FUZZING)
  add_test(NAME geotiff.make_seeds COMMAND make_geo_seeds WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus_file)
  set_tests_properties(geotiff.make_seeds PROPERTIES FIXTURES_SETUP geo_seeds)
  set_tests_properties(geotiff.fuzz_file PROPERTIES FIXTURES_REQUIRED geo_seeds)
endif()

# The locale is the one that the tile tests compile. With LOCPATH set, glibc's newlocale() leaks.
if(oracle AND LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE)
  add_test(NAME geotiff.guest_in_comma_locale COMMAND test_geotiff_guest comma)
  set_tests_properties(geotiff.guest_in_comma_locale PROPERTIES
                       FIXTURES_REQUIRED comma_locale
                       ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}/../tile;ASAN_OPTIONS=detect_leaks=0")
endif()

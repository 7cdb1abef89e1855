tilealg_test(cell_type)
tilealg_test(tile)
tilealg_test(convert)
tilealg_test(geotrellis)
tilealg_fuzz(cell_type)

# The cell type tests again, in a locale that writes 0,5. It is compiled here, since few systems have one.
find_program(LOCALEDEF localedef)
if(LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE)
  add_test(NAME tile.make_locale COMMAND ${LOCALEDEF} -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/comma)
  add_test(NAME tile.cell_type_in_comma_locale COMMAND test_tile_cell_type comma)
  set_tests_properties(tile.make_locale PROPERTIES FIXTURES_SETUP comma_locale)
  set_tests_properties(tile.cell_type_in_comma_locale PROPERTIES
                       FIXTURES_REQUIRED comma_locale ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()

# What the commands share. It sees the public headers and base/, and leaves linking the library to each program.
add_library(tilealg_cmdkit STATIC csv_writer.c file.c help.c job.c json.c options.c picture.c program.c table.c
                                  table_pieces.c table_values.c text.c)
target_sources(tilealg_cmdkit PRIVATE library.c png_bytes.c)
target_include_directories(tilealg_cmdkit PUBLIC ${public_headers} ..)
target_link_libraries(tilealg_cmdkit PUBLIC tilealg::command_dependencies m PRIVATE tilealg_base ${CMAKE_DL_LIBS})
# glibc has iconv, but where GNU libiconv is installed, as by conda-forge, its header hides glibc's.
find_library(TILEALG_iconv_LIBRARY iconv)
mark_as_advanced(TILEALG_iconv_LIBRARY)
if(TILEALG_iconv_LIBRARY)
  target_link_libraries(tilealg_cmdkit PRIVATE ${TILEALG_iconv_LIBRARY})
endif()
if(TILEALG_TEXT)
  target_sources(tilealg_cmdkit PRIVATE canvas.c chart.c figure.c)
  list(TRANSFORM TILEALG_pango_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pango_flags)
  set_source_files_properties(canvas.c PROPERTIES COMPILE_OPTIONS "${pango_flags}")
else()
  target_sources(tilealg_cmdkit PRIVATE drawing_absent.c)
endif()

# Builds bin/NAME as the target NAME_command, and installs it with the man page and completion that it prints.
function(tilealg_add_command name)
  set(target ${name}_command)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE tilealg_cmdkit tilealg::tilealg)
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} INSTALL_RPATH "$ORIGIN/${to_library}"
                                             RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(NOT TILEALG_INSTALL)
    return()
  endif()
  install(TARGETS ${target})
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    return()
  endif()
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS ${stem}.1 ${stem}.bash
                     COMMAND ${target} --man-page > ${stem}.1
                     COMMAND ${target} --bash-completion > ${stem}.bash)
  install(FILES ${stem}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${stem}.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${name})
endfunction()

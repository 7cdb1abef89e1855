# The sources of `tilealg view`. It loads libmicrohttpd and reads Leaflet only when it runs.
target_sources(tilealg_command PRIVATE view/view.c)
if(NOT TILEALG_VIEWER)
  target_sources(tilealg_command PRIVATE view/absent.c)
  return()
endif()
set(page index.html view.css view.js cell.js chart.js elements.js legend.js map.js)
list(TRANSFORM page PREPEND ${CMAKE_CURRENT_LIST_DIR}/page/)
add_custom_command(OUTPUT page.c DEPENDS ${page} view/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=page.c "-DFILES=${page}" -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake)
target_sources(tilealg_command PRIVATE page.c view/cell.c view/commands.c view/description.c view/http.c view/map.c
               view/outlines.c view/serve.c view/shelf.c view/sight.c view/site.c view/tiling.c)
set_source_files_properties(view/site.c PROPERTIES COMPILE_DEFINITIONS LEAFLET_FOLDER="${TILEALG_LEAFLET_DIR}")
set_source_files_properties(view/http.c PROPERTIES INCLUDE_DIRECTORIES ${TILEALG_microhttpd_INCLUDE_DIR})
target_link_libraries(tilealg_command PRIVATE Threads::Threads)

# Decides which optional parts are built. Afterwards each one's option reads ON or OFF, never AUTO.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
find_package(Threads REQUIRED)

# A part that lacks something is left out if its option is AUTO, and stops the build if it was asked for.
function(tilealg_decide option title missing)
  string(TOUPPER "${${option}}" wanted)
  list(JOIN missing ", " missing)
  if(NOT missing)
    message(STATUS "libtilealg: building ${title}")
    set(${option} ON PARENT_SCOPE)
  elseif(wanted STREQUAL "AUTO")
    message(STATUS "libtilealg: leaving out ${title}, for lack of ${missing}")
    set(${option} OFF PARENT_SCOPE)
  else()
    message(FATAL_ERROR "${option} is ${${option}}, but these are missing: ${missing}. On Debian or Ubuntu, "
                        "`src/cmake/setup build` installs them. -D${option}=OFF builds without ${title}.")
  endif()
endfunction()

if(TILEALG_GEOTIFF)
  tilealg_find(geo ${TILEALG_GEO_LIBRARIES})
  if(TILEALG_tiff_INCLUDE_DIR)
    # Before TIFFOpenExt, libtiff had only error handlers for the whole process.
    file(STRINGS ${TILEALG_tiff_INCLUDE_DIR}/tiffio.h has_open_ext REGEX TIFFOpenExt)
    if(NOT has_open_ext)
      list(APPEND TILEALG_geo_MISSING "libtiff 4.5 or later")
    endif()
  endif()
  tilealg_decide(TILEALG_GEOTIFF "GeoTIFF support" "${TILEALG_geo_MISSING}")
endif()

if(TILEALG_TESTS)
  tilealg_find(test libcmocka-dev cmocka.h cmocka)
  set(TILEALG_TESTS AUTO)
  tilealg_decide(TILEALG_TESTS "the tests" "${TILEALG_test_MISSING}")
endif()

# Finds other projects' libraries. It is installed too, because users of the static library link them.

# tilealg_find(GROUP [PACKAGE HEADER LIBRARY]...) makes the target tilealg::GROUP_dependencies if all are
# there, and lists the Debian packages of those that are not in TILEALG_GROUP_MISSING.
function(tilealg_find group)
  set(missing "")
  set(folders "")
  set(libraries "")
  while(ARGN)
    list(POP_FRONT ARGN package header library)
    find_path(TILEALG_${library}_INCLUDE_DIR ${header} PATH_SUFFIXES ${library} lib${library})
    find_library(TILEALG_${library}_LIBRARY ${library})
    mark_as_advanced(TILEALG_${library}_INCLUDE_DIR TILEALG_${library}_LIBRARY)
    if(NOT TILEALG_${library}_INCLUDE_DIR OR NOT TILEALG_${library}_LIBRARY)
      list(APPEND missing ${package})
    endif()
    list(APPEND folders ${TILEALG_${library}_INCLUDE_DIR})
    list(APPEND libraries ${TILEALG_${library}_LIBRARY})
  endwhile()
  if(NOT missing AND NOT TARGET tilealg::${group}_dependencies)
    add_library(tilealg::${group}_dependencies INTERFACE IMPORTED GLOBAL)
    target_include_directories(tilealg::${group}_dependencies INTERFACE ${folders})
    target_link_libraries(tilealg::${group}_dependencies INTERFACE ${libraries})
  endif()
  set(TILEALG_${group}_MISSING "${missing}" PARENT_SCOPE)
endfunction()

set(TILEALG_GEO_LIBRARIES
  libgeotiff-dev geotiffio.h  geotiff
  libtiff-dev    tiffio.h     tiff
  libproj-dev    proj.h       proj
  libdeflate-dev libdeflate.h deflate
  libisal-dev    isa-l.h      isal
  libzstd-dev    zstd.h       zstd
  libjansson-dev jansson.h    jansson
  libyajl-dev    yajl/yajl_parse.h yajl
  libexpat1-dev  expat.h      expat)

# Debian's libcurl.so is the flavour whose -dev package is installed. PROJ loads the GnuTLS one already.
set(TILEALG_NETWORK_LIBRARIES
  libcurl4-gnutls-dev curl/curl.h curl)

# The libraries for threads hold the lock on FFTW's planner.
set(TILEALG_RADIO_LIBRARIES
  libfftw3-dev   fftw3.h  fftw3_threads
  libfftw3-dev   fftw3.h  fftw3f_threads
  libfftw3-dev   fftw3.h  fftw3
  libfftw3-dev   fftw3.h  fftw3f
  libcfitsio-dev fitsio.h cfitsio)

set(TILEALG_ERFA_LIBRARIES
  liberfa-dev erfa.h erfa)

set(TILEALG_CASACORE_LIBRARIES
  casacore-dev casacore/tables/Tables/Table.h casa_tables
  casacore-dev casacore/casa/aips.h           casa_casa)

target_sources(tilealg_radio_objects PRIVATE
  header.c walk.c recording.c samples.c inspect.c # recordings
  geometry.c schedule.c period.c table.c groups.c correlate.c
  spectra.c fringe.c peak.c bandwidth.c
  simulate.c)
if(TILEALG_ERFA)
  set_source_files_properties(geometry.c TARGET_DIRECTORY tilealg_radio_objects PROPERTIES COMPILE_DEFINITIONS TA_HAS_ERFA)
endif()

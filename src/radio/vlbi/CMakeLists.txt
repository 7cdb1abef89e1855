target_sources(tilealg_radio_objects PRIVATE
  header.c walk.c recording.c samples.c inspect.c # recordings
  schedule.c period.c table.c correlate.c
  spectra.c fringe.c
  simulate.c)

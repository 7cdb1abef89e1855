/*
 * Streams: bytes that have no path, under names that GDAL can open. Each is alone in its folder, so it has no
 * sidecars, and only work for its own file can open it. The file owns it, and its name.
 */
#ifndef TA_GDAL_STREAMS_H
#define TA_GDAL_STREAMS_H

#include "raster/plugin.h"

/* Once in a process. */
void ta_install_streams(void);

/* `name` gives the last part of `*path`, by which some drivers know their files. */
ta_status ta_stream_of_bytes(ta_plugin_file *file, const char *name, ta_medium bytes, const char **path,
                             ta_error *err);
/* Takes over `text`, which is GDAL's memory. */
ta_status ta_stream_of_text(ta_plugin_file *file, const char *name, char *text, const char **path,
                            ta_error *err);
/* A source of a VRT, `depth` VRTs down. It is fetched and checked when GDAL first opens it. */
ta_status ta_stream_of_url(ta_plugin_file *file, const char *url, int depth, const char **path,
                           ta_error *err);
/* After the file's datasets are closed. */
/* Until it is called with NULL, this guard reads an indexed source through `bytes`. */
void ta_read_source_from(const ta_medium *bytes);

void ta_free_streams(ta_plugin_file *file);

/* Leaves only the last part of the streams' paths in a message. */
void ta_hide_stream_folders(char *message);

#endif

/* Finding and loading the GDAL plug-in, once for a flow and its scopes, and handing it what it is to open. */
#ifndef TA_OPEN_LOADER_H
#define TA_OPEN_LOADER_H

#include "io/input.h"
#include "raster/plugin.h"

typedef struct {
    const ta_plugin *calls;
    ta_plugin_session *session;
} ta_loaded_plugin;

/* Fails if the flow doesn't allow it, or it is missing, with a clause that says what to do. */
ta_status ta_load_plugin(const ta_flow *flow, ta_loaded_plugin *out, ta_error *err);

/* An input as the plug-in sees it, with the other local files that it turns out to name. The flow owns it. */
typedef struct {
    ta_plugin_source source;
    ta_flow *flow;
    ta_input *input;
    struct ta_named_file *named;
    atomic_bool names_more;  /* URLs, folders or virtual paths, whose changes are not followed */
    _Atomic uint64_t digest; /* 0 until it is known */
} ta_plugin_input;

/* `path` is as in ta_opening. */
ta_status ta_plugin_input_new(ta_flow *flow, ta_input *input, const char *path, ta_plugin_input **out,
                              ta_error *err);
/* After the plug-in has read from it. Fails if it has changed, and has the run check the others. */
ta_status ta_plugin_input_was_read(const ta_plugin_input *input, ta_error *err);
/* As ta_input_digest(), with the files that it names or, if it is a folder, holds. */
uint64_t ta_plugin_input_digest(ta_plugin_input *input);

#endif

/* The text that names a raster and perhaps one of its bands. */
#ifndef TA_CATALOG_SOURCE_H
#define TA_CATALOG_SOURCE_H

#include <tilealg/layer.h>

/* Cuts ":BAND" off and returns it, or NULL if there is none, or it is part of a file's name. */
const char *ta_cut_band(char *source);

/* Either may be NULL. A lone name is both, since only the file can tell. */
typedef struct {
    const char *variable, *band;
} ta_selectors;

/* The same for a source that may name a variable too. */
ta_selectors ta_cut_selectors(char *source);

/* The value of one of a file's metadata items. NULL if it has none, or the layer is not a whole file. */
const char *ta_file_item(const ta_layer *file, const char *name);

#endif

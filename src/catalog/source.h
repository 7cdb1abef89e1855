/* The text that names a raster and perhaps one of its bands. */
#ifndef TA_CATALOG_SOURCE_H
#define TA_CATALOG_SOURCE_H

/* Cuts ":BAND" off and returns it, or NULL if there is none, or it is part of a file's name. */
const char *ta_cut_band(char *source);

#endif

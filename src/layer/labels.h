/* Which labels still hold after a step. Labels never change, so layers share them. */
#ifndef TA_LAYER_LABELS_H
#define TA_LAYER_LABELS_H

#include "layer/layer.h"

enum { TA_LAST_USAGE = 17 };

/* Checks a band's role, items, categories and table, and copies those that are not also `owned`'s. */
ta_status ta_own_labels(ta_flow *flow, ta_band_info *band, const ta_band_info *owned, ta_error *err);

/* Whether it has category names, or a table of classes with text in it. */
bool ta_band_names_classes(const ta_band_info *band);
/* Whether it has a palette, other than a bilevel image's, whose average is a share. */
bool ta_palette_has_classes(const ta_band_info *band);
/* Whether it has either, or is a quality band. */
bool ta_band_has_codes(const ta_band_info *band);

/* These take labels from a band. A lack of memory fails the flow. */

/* For values that are stored in another way: items such as _FillValue. */
void ta_forget_storage(ta_flow *flow, ta_band_info *band);
/* For values that are blended: the palette, categories and table. */
void ta_forget_classes(ta_flow *flow, ta_band_info *band);
/* For other cells of the same kind: the table's counts. */
void ta_forget_counts(ta_flow *flow, ta_band_info *band);
/* All that `other` doesn't say too, but for the name and unit. */
void ta_keep_common_labels(ta_flow *flow, ta_band_info *band, const ta_band_info *other);

/* Gives `band`, which is computed from `source`, the colour and the items that are not about values. */
void ta_inherit_labels(ta_flow *flow, ta_band_info *band, const ta_band_info *source);

/* For a step whose cell (0, 0) is that cell of its input: moves its RPCs, and forgets counts. */
void ta_shift_labels(ta_layer *step, int col, int row);

/* The layer with 0 as NoData in an alpha band that masks the others, so that a mosaic looks through it. */
ta_layer *ta_layer_with_clear_as_nodata(ta_layer *layer);

#endif

#include "layer/extent.h"

#include <stdlib.h>

static double width_of(ta_box box)
{
    return box.right - box.left;
}

static ta_box overlap_of(ta_box a, ta_box b)
{
    return (ta_box){fmax(a.left, b.left), fmax(a.top, b.top), fmin(a.right, b.right),
                    fmin(a.bottom, b.bottom), .is_curved = a.is_curved || b.is_curved};
}

ta_box ta_box_intersection(ta_box a, ta_box b, double turn)
{
    const double noise = TA_GRID_TOLERANCE;
    const ta_box plain = overlap_of(a, b), narrower = width_of(b) < width_of(a) - noise ? b : a;
    if (isinf(turn) || width_of(plain) > fmin(width_of(narrower), turn) - noise)
        return plain;
    const double shift = turn * rint((a.left + a.right - b.left - b.right) / 2 / turn);
    b.left += shift;
    b.right += shift;
    ta_box common = overlap_of(a, b);
    if (width_of(a) + width_of(b) - width_of(common) > turn + noise) {
        common.left = narrower.left;
        common.right = narrower.right;
    }
    return common;
}

static int compare_lefts(const void *first, const void *second)
{
    const ta_box *a = first, *b = second;
    return (a->left > b->left) - (a->left < b->left);
}

ta_box ta_box_union(ta_box *boxes, int count, double turn)
{
    const double noise = TA_GRID_TOLERANCE;
    ta_box all = TA_EMPTY_BOX, widest = all;
    for (int i = 0; i < count; i++) {
        ta_box_extend(&all, boxes[i].left, boxes[i].top);
        ta_box_extend(&all, boxes[i].right, boxes[i].bottom);
        all.is_curved |= boxes[i].is_curved;
        widest = width_of(boxes[i]) > width_of(widest) + noise ? boxes[i] : widest;
    }
    if (!(width_of(all) > turn / 2))
        return all;
    double reached = -INFINITY, gap = 0, start = widest.left;
    for (ta_box *box = boxes; box < boxes + count; box++) {
        const double shift = turn * floor((box->left - all.left) / turn);
        box->left -= shift;
        box->right -= shift;
        reached = fmax(reached, box->right - turn);
    }
    /* The union is the circle without its widest gap. */
    qsort(boxes, (size_t)count, sizeof *boxes, compare_lefts);
    for (const ta_box *box = boxes; box < boxes + count; box++) {
        if (box->left - reached > gap + noise) {
            gap = box->left - reached;
            start = box->left;
        }
        reached = fmax(reached, box->right);
    }
    const double width = fmax(turn - gap, width_of(widest));
    if (width < width_of(all) - noise) {
        all.left = start;
        all.right = start + width;
    }
    return all;
}

#include "vector/tree.h"

enum { BRANCHES = 8 };

ta_status ta_tree_add(ta_tree_nodes *nodes, ta_tree_node node, ta_error *err)
{
    if (nodes->count == nodes->capacity)
        TA_TRY(ta_reserve(&nodes->at, &nodes->capacity, nodes->count + 1, sizeof node, err));
    nodes->at[nodes->count++] = node;
    return TA_OK;
}

/* Along a Z-shaped curve: by the axis on which the middles differ in the higher bit. */
static int by_place(const void *first, const void *second)
{
    const ta_tree_node *a = first, *b = second;
    const uint64_t origin = UINT64_C(1) << 40; /* boxes start a little before 0 */
    const uint64_t ax = origin + (uint64_t)(a->box.left + a->box.right),
                   ay = origin + (uint64_t)(a->box.top + a->box.bottom),
                   bx = origin + (uint64_t)(b->box.left + b->box.right),
                   by = origin + (uint64_t)(b->box.top + b->box.bottom);
    const uint64_t across = ax ^ bx, down = ay ^ by;
    if (!across && !down)
        return (a->first > b->first) - (a->first < b->first);
    return (down < across && down < (down ^ across) ? ax < bx : ay < by) ? -1 : 1;
}

ta_status ta_tree_grow(ta_tree_nodes *nodes, size_t first, ta_error *err)
{
    if (nodes->count - first > BRANCHES)
        qsort(nodes->at + first, nodes->count - first, sizeof(ta_tree_node), by_place);
    for (size_t end = nodes->count; end - first > 1; first = end, end = nodes->count)
        for (size_t start = first; start < end; start += BRANCHES) {
            ta_tree_node branch = {nodes->at[start].box, (uint32_t)start,
                                   .count = (uint16_t)TA_MIN_OF(end - start, BRANCHES)};
            for (size_t i = 1; i < branch.count; i++)
                branch.box = ta_spot_box_join(branch.box, nodes->at[start + i].box);
            TA_TRY(ta_tree_add(nodes, branch, err));
        }
    return TA_OK;
}

const ta_tree_node *ta_tree_search_next(ta_tree_search *search)
{
    while (search->depth >= 0) {
        if (search->levels[search->depth].next == search->levels[search->depth].end) {
            search->depth--;
            continue;
        }
        const ta_tree_node *node = &search->nodes[search->levels[search->depth].next++];
        if (!ta_spot_boxes_meet(node->box, search->box))
            continue;
        if (node->sign)
            return node;
        search->depth++;
        search->levels[search->depth].next = node->first;
        search->levels[search->depth].end = node->first + node->count;
    }
    return NULL;
}

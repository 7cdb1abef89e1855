#include "expr/masks.h"

#include <string.h>

#include "expr/compiler.h"

enum { MOST_SETS = 64, NO_MASK = -1 };

/* A node's traits: what it reads, and how it is used. */
enum {
    READS_CLASSES = 1,
    READS_AMOUNTS = 2,
    READS_DECIDER = 4, /* a band that only conditions use */
    READS_PLACE = 8,   /* positions, neighbours or globals, which differ from grid to grid */
    READS = 15,
    MATCHES = 16, /* it tests for equality */
    IN_VALUE = 32,
    IN_CONDITION = 64,
    IS_MASK_OPTION = 128
};

typedef struct {
    uint8_t traits;
    int8_t masks[2];  /* of a choice: those of its two branches, or NO_MASK */
    uint64_t blanked; /* the masks under which it is NoData */
    uint64_t sets;    /* a bit for each set of masks under which it is needed */
} node_notes;

typedef struct {
    const ta_expr *expr;
    const ta_graph *graph;
    ta_masks *out;
    bool classes_decide;
    node_notes *notes;
    struct {
        int condition;
        bool holds;
    } masks[TA_MAX_MASKS];
    uint64_t sets[MOST_SETS], active; /* the first set is empty */
    int set_count;
} splitter;

static const char *const too_many = "the formula has too many masks";

/* Finding them */

static uint8_t use_by(const ta_operation *is, int k, int own)
{
    if (is->op == TA_OP_GLOBAL)
        return IN_VALUE | (is->flags & TA_UNDER_MASK ? IS_MASK_OPTION : 0);
    return is->op == TA_SELECT && k == 0 ? IN_CONDITION : (uint8_t)(own & (IN_VALUE | IN_CONDITION));
}

static void note_traits(const splitter *s)
{
    const ta_graph *graph = s->graph;
    node_notes *notes = s->notes;
    for (int band = 0; band < s->expr->result_count; band++)
        notes[s->expr->results[band]].traits = IN_VALUE | (s->expr->has_mask ? IS_MASK_OPTION : 0);
    for (int n = graph->node_count - 1; n >= 0; n--)
        for (int k = 0; s->expr->uses[n] > 0 && k < graph->nodes[n].argument_count; k++)
            notes[ta_arguments_of(graph, n)[k]].traits |= use_by(&graph->nodes[n].is, k, notes[n].traits);
    for (int n = 0; n < graph->node_count; n++) {
        const ta_node *node = &graph->nodes[n];
        const int op = node->is.op;
        const bool is_logic = (op >= TA_AND && op <= TA_XOR) || op == TA_NOT;
        int traits = op == TA_EQUAL || op == TA_NOT_EQUAL ? MATCHES : 0;
        if (op == TA_OP_BAND)
            traits = (node->quality || node->only_matched ? READS_CLASSES : READS_AMOUNTS) |
                     ((notes[n].traits | notes[node->twin].traits) & IN_VALUE ? 0 : READS_DECIDER);
        if (op == TA_OP_COL || op == TA_OP_ROW || op == TA_OP_GRID || op == TA_OP_FOCAL || op == TA_OP_GLOBAL)
            traits = READS_PLACE;
        for (int k = 0; op != TA_OP_GLOBAL && k < node->argument_count; k++)
            traits |= notes[ta_arguments_of(graph, n)[k]].traits & (READS | (is_logic ? MATCHES : 0));
        notes[n].traits |= (uint8_t)traits;
    }
}

static int8_t mask_for(splitter *s, int condition, bool holds)
{
    int mask = 0;
    while (mask < s->out->mask_count &&
           (s->masks[mask].condition != condition || s->masks[mask].holds != holds))
        mask++;
    if (mask == TA_MAX_MASKS) {
        s->out->obstacle = too_many;
        return NO_MASK;
    }
    s->out->mask_count += mask == s->out->mask_count;
    s->masks[mask].condition = condition;
    s->masks[mask].holds = holds;
    return (int8_t)mask;
}

static bool reads_only_classes(int traits)
{
    return (traits & (READS_CLASSES | READS_AMOUNTS)) == READS_CLASSES;
}

static void note_choice(splitter *s, int n)
{
    const int *arguments = ta_arguments_of(s->graph, n), condition = s->notes[arguments[0]].traits;
    const bool hides = arguments[1] == TA_NODATA_NODE || arguments[2] == TA_NODATA_NODE;
    const bool is_threshold =
        !(condition & (READS_CLASSES | READS_DECIDER | MATCHES)) && !(s->notes[n].traits & IS_MASK_OPTION);
    if (!(condition & (READS_CLASSES | READS_AMOUNTS)) ||
        (hides ? is_threshold : !reads_only_classes(condition)))
        return;
    if (condition & READS_PLACE) {
        s->out->obstacle = condition & READS_CLASSES
                               ? "a mask uses neighbours or coordinates, or a whole-raster value"
                               : s->out->obstacle;
        return;
    }
    for (int side = 0; side < 2; side++) {
        const int branch = arguments[1 + side];
        if (hides ? branch != TA_NODATA_NODE : s->notes[branch].traits & READS_AMOUNTS)
            s->notes[n].masks[side] = mask_for(s, arguments[0], side == 0);
        if (hides && s->notes[n].masks[side] != NO_MASK)
            s->notes[n].blanked = UINT64_C(1) << s->notes[n].masks[side] | s->notes[branch].blanked;
    }
}

static bool passes_nodata_on(int op)
{
    return op < TA_IS_NODATA && op != TA_MIN_VALID && op != TA_MAX_VALID && op != TA_MERGE;
}

/* As gdal_calc's users write a mask. Each factor is resampled by itself. */
static bool multiplies_by_mask(const splitter *s, int n)
{
    const int op = s->graph->nodes[n].is.op, *pair = ta_arguments_of(s->graph, n);
    for (int k = 0; (op == TA_MULTIPLY || op == TA_DIVIDE) && k < 2; k++) {
        const ta_node *factor = &s->graph->nodes[pair[k]];
        if (factor->gives_classes && factor->is.op != TA_SELECT &&
            reads_only_classes(s->notes[pair[k]].traits) && s->notes[pair[!k]].traits & READS_AMOUNTS)
            return true;
    }
    return false;
}

static void note_masks(splitter *s)
{
    for (int n = 0; n < s->graph->node_count; n++) {
        const ta_node *node = &s->graph->nodes[n];
        s->notes[n].masks[0] = s->notes[n].masks[1] = NO_MASK;
        if (!(s->notes[n].traits & IN_VALUE))
            continue;
        if (node->is.op == TA_SELECT)
            note_choice(s, n);
        if (multiplies_by_mask(s, n))
            s->out->obstacle = "a mask is a factor, and not a condition as in `clear ? red : 0`";
        for (int k = 0; passes_nodata_on(node->is.op) && k < node->argument_count; k++)
            s->notes[n].blanked |= s->notes[ta_arguments_of(s->graph, n)[k]].blanked;
    }
}

/* Handing them down to the bands */

static uint64_t bit_if_active(const splitter *s, int mask)
{
    return mask == NO_MASK ? 0 : s->active & UINT64_C(1) << mask;
}

/* The active masks of a choice's branches. */
static uint64_t masks_of(const splitter *s, int n)
{
    return bit_if_active(s, s->notes[n].masks[0]) | bit_if_active(s, s->notes[n].masks[1]);
}

/* The set under which a node needs its argument `k`; or -1 for a condition whose place a mask takes. */
static int set_of_argument(splitter *s, int n, int k, int set)
{
    /* A choice round a global doesn't narrow the cells that it sees. */
    if (s->graph->nodes[n].is.op == TA_OP_GLOBAL)
        return 0;
    if (k == 0 && masks_of(s, n))
        return s->classes_decide && reads_only_classes(s->notes[*ta_arguments_of(s->graph, n)].traits) ? 0
                                                                                                       : -1;
    uint64_t masks = s->sets[set] | (s->notes[n].blanked & s->active);
    if (masks_of(s, n))
        masks |= bit_if_active(s, s->notes[n].masks[k - 1]);
    int found = 0;
    while (found < s->set_count && s->sets[found] != masks)
        found++;
    if (found == MOST_SETS) {
        s->out->obstacle = too_many;
        return set;
    }
    s->set_count += found == s->set_count;
    s->sets[found] = masks;
    return found;
}

/* Notes the sets under which `roots` need each node. Returns the masks that hide something other than
 * themselves. */
static uint64_t hand_down(splitter *s, const int *roots, int count, uint64_t active)
{
    uint64_t useful = 0;
    s->active = active;
    s->set_count = 1;
    for (int n = 0; n < s->graph->node_count; n++)
        s->notes[n].sets = 0;
    for (int i = 0; i < count; i++)
        s->notes[roots[i]].sets = 1;
    for (int n = s->graph->node_count - 1; n >= 0; n--)
        for (uint64_t sets = s->notes[n].sets; sets; sets &= sets - 1) {
            const int set = __builtin_ctzll(sets), traits = s->notes[n].traits;
            if (s->graph->nodes[n].is.op == TA_OP_BAND &&
                (traits & READS_AMOUNTS || !(traits & IN_CONDITION)))
                useful |= s->sets[set];
            for (int k = 0; k < s->graph->nodes[n].argument_count; k++) {
                const int inner = set_of_argument(s, n, k, set);
                s->notes[ta_arguments_of(s->graph, n)[k]].sets |= inner < 0 ? 0 : UINT64_C(1) << inner;
            }
        }
    return useful;
}

/* Writing the parts out as formulas */

typedef struct {
    splitter *s;
    ta_compiler c;
    ta_masked_input *inputs;
    bool *taken; /* of each input of the whole formula: whether its place has a set of masks yet */
    int *copies; /* of each node under each set */
} copier;

/* An input keeps its place under the first set of masks. Others come after those of the whole formula. */
static int input_for(copier *to, ta_masked_input wanted)
{
    ta_expr *part = to->c.expr;
    const ta_expr *whole = to->s->expr;
    int at = wanted.input;
    if (at < 0 || (to->taken[at] && to->inputs[at].masks != wanted.masks)) {
        for (at = whole->input_count; at < part->input_count; at++)
            if (to->inputs[at].input == wanted.input && to->inputs[at].masks == wanted.masks &&
                to->inputs[at].by_majority == wanted.by_majority)
                return at;
        part->input_count++;
    }
    to->taken[at] = true;
    to->inputs[at] = wanted;
    part->inputs[at] =
        wanted.input < 0 ? (ta_expr_slot){"the mask", .band_count = 1} : whole->inputs[wanted.input];
    part->inputs[at].used = false;
    return at;
}

/* The condition of a choice, from its resampled mask. */
static int copy_condition(copier *to, int n)
{
    const uint64_t then = bit_if_active(to->s, to->s->notes[n].masks[0]),
                   otherwise = bit_if_active(to->s, to->s->notes[n].masks[1]);
    const int input = input_for(to, (ta_masked_input){-1, then ? then : otherwise, then && otherwise});
    const int mask = ta_graph_add(to->c.graph, (ta_operation){TA_OP_BAND, .input = input}, NULL, 0);
    return then ? mask : TA_GRAPH_OP(to->c.graph, TA_NOT, mask);
}

static void copy_node(copier *to, int n, int set, int *arguments)
{
    splitter *s = to->s;
    const size_t nodes = (size_t)s->graph->node_count;
    ta_node node = s->graph->nodes[n];
    for (int k = 0; k < node.argument_count; k++) {
        const int inner = set_of_argument(s, n, k, set);
        arguments[k] = inner < 0
                           ? copy_condition(to, n)
                           : to->copies[(size_t)inner * nodes + (size_t)ta_arguments_of(s->graph, n)[k]];
    }
    if (node.is.op == TA_OP_BAND)
        node.is.input = input_for(to, (ta_masked_input){node.is.input, .masks = s->sets[set]});
    const int copy = ta_graph_add(to->c.graph, node.is, arguments, node.argument_count);
    to->c.graph->nodes[copy].quality |= node.quality;
    to->c.graph->nodes[copy].gives_classes |= node.gives_classes;
    to->c.graph->nodes[copy].label = node.label;
    to->copies[(size_t)set * nodes + (size_t)n] = copy;
}

/* The rest of the formula, or else one mask of it. Its `inputs` last as long as it does. */
static ta_status copy_part(splitter *s, int mask, uint64_t active, ta_expr **out, ta_masked_input **inputs,
                           ta_error *err)
{
    const ta_expr *whole = s->expr;
    const int *roots = mask == NO_MASK ? whole->results : &s->masks[mask].condition;
    const int count = mask == NO_MASK ? whole->result_count : 1;
    hand_down(s, roots, count, active);
    TA_TRY(ta_expr_new_like(whole, out, err));
    ta_expr *part = *out;
    const int room = s->set_count * whole->input_count + 2 * TA_MAX_MASKS;
    copier to = {s, .c = {.expr = part, .graph = &part->graph}};
    part->inputs = TA_ARENA_NEW(&part->arena, ta_expr_slot, room, err);
    part->results = TA_ARENA_NEW(&part->arena, int, count, err);
    part->result_count = count;
    part->has_mask = whole->has_mask && mask == NO_MASK;
    to.inputs = *inputs = TA_ARENA_NEW(&part->arena, ta_masked_input, room, err);
    ta_graph_accept(to.c.graph, part->arena.failed ? TA_ERR_MEMORY : TA_OK);
    to.c.inputs = ta_scratch(&to.c, (size_t)room, sizeof *to.c.inputs);
    to.taken = ta_scratch(&to.c, (size_t)room, sizeof *to.taken);
    to.copies = ta_scratch(&to.c, (size_t)s->set_count * (size_t)s->graph->node_count, sizeof *to.copies);
    int *arguments = ta_scratch(&to.c, (size_t)s->graph->argument_count + 1, sizeof *arguments);
    for (int i = 0; arguments && i < whole->input_count; i++) {
        input_for(&to, (ta_masked_input){.input = i});
        to.taken[i] = false;
    }
    for (int n = 0; arguments && n < s->graph->node_count; n++)
        for (uint64_t sets = s->notes[n].sets; sets; sets &= sets - 1)
            copy_node(&to, n, __builtin_ctzll(sets), arguments);
    for (int i = 0; arguments && i < count; i++)
        part->results[i] = mask == NO_MASK
                               ? to.copies[roots[i]]
                               : TA_GRAPH_OP(to.c.graph, s->masks[mask].holds ? TA_NOT_EQUAL : TA_EQUAL,
                                             to.copies[roots[i]], ta_graph_constant(to.c.graph, 0));
    ta_complete_expr(&to.c);
    ta_arena_free(&to.c.arena);
    part->graph.err = NULL;
    return part->graph.status;
}

static ta_status split(splitter *s, ta_error *err)
{
    note_traits(s);
    note_masks(s);
    const uint64_t useful = hand_down(s, s->expr->results, s->expr->result_count, UINT64_MAX);
    for (uint64_t left = useful; left; left &= left - 1) {
        const int mask = __builtin_ctzll(left);
        s->out->masks[mask].reads_classes = s->notes[s->masks[mask].condition].traits & READS_CLASSES;
        TA_TRY(copy_part(s, mask, 0, &s->out->masks[mask].keeps, &(ta_masked_input *){NULL}, err));
    }
    return useful ? copy_part(s, NO_MASK, useful, &s->out->rest, &s->out->inputs, err) : TA_OK;
}

ta_status ta_find_masks(const ta_expr *expr, bool classes_decide, ta_masks *out, ta_error *err)
{
    *out = (ta_masks){0};
    splitter s = {expr, &expr->graph, out, classes_decide,
                  .notes = ta_alloc_zeroed((size_t)expr->graph.node_count, sizeof *s.notes, err)};
    const ta_status status = s.notes ? split(&s, err) : TA_ERR_MEMORY;
    free(s.notes);
    return status;
}

void ta_masks_free(ta_masks *masks)
{
    ta_expr_release(masks->rest);
    for (int mask = 0; mask < masks->mask_count; mask++)
        ta_expr_release(masks->masks[mask].keeps);
}

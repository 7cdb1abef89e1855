/*
 * A formula as a graph of operations. A node's arguments come before it, equal nodes are one node, and
 * operations on constants are done as they are added.
 *
 * The first failure is kept in the graph, and adding then gives TA_NODATA_NODE, so builders need no checks.
 */
#ifndef TA_EXPR_GRAPH_H
#define TA_EXPR_GRAPH_H

#include "algebra/runs.h"
#include "base/hash.h"
#include "base/memory.h"

enum { TA_NODATA_NODE = 0, TA_MAX_NODES = 1 << 20, TA_MAX_EDGES = 1 << 22 };

/* A node's operation is one of these, or one of runs.h. */
enum {
    TA_OP_CONSTANT = TA_RUN_OP_END,
    TA_OP_BAND,
    TA_OP_COL, /* these two count from 0 */
    TA_OP_ROW,
    TA_OP_GRID, /* a number that the grid gives */
    TA_OP_TIME, /* one of the scene's ta_time_names. Plans take it as a band, so that all scenes share them */
    TA_OP_RANK, /* how many numbers of a rising table are not above the argument */
    TA_OP_PICK, /* the number at that place in a table */
    TA_OP_FOCAL,  /* its number says which of the formula's windows */
    TA_OP_GLOBAL, /* one value of its argument's whole raster; its number is a percentile's fraction */
    TA_OP_MEDIAN, /* these two take any number of arguments; the first is any quantile, by its number */
    TA_OP_MODE,
    TA_OP_END
};
enum { TA_SKIPS_NODATA = 1 };                             /* the flag of a median or mode */
enum { TA_GRID_COLS = 6, TA_GRID_ROWS, TA_GRID_NUMBERS }; /* after the six of the transform */
enum { TA_EACH_BAND = -1 }; /* if it has a `table_size`, only that many bands, from `table` on */

/* The flags of a global. Its band, if it is one of several, counts from 1. */
typedef enum {
    TA_GLOBAL_MEAN,
    TA_GLOBAL_STD,
    TA_GLOBAL_MIN,
    TA_GLOBAL_MAX,
    TA_GLOBAL_PERCENTILE, /* these two take a second pass */
    TA_GLOBAL_OTSU
} ta_global_kind;
enum { TA_UNDER_MASK = 8 }; /* its argument is a choice by the formula's `mask` option */

typedef struct {
    const char *start, *end;
} ta_text_span;

/* With the arguments, what makes nodes equal. It has no padding, so its bytes can be compared. */
typedef struct {
    int op;
    int input, band, raw;  /* of a band */
    int table, table_size; /* in the graph's numbers */
    int flags;
    ta_storage lane;  /* of a step: see engine/steps.h */
    const void *data; /* of a step */
    double number;    /* a constant, or which of the grid's numbers */
} ta_operation;

static inline ta_global_kind ta_global_kind_of(const ta_operation *global)
{
    return (ta_global_kind)(global->flags & ~TA_UNDER_MASK);
}

typedef struct {
    ta_operation is;
    int first_argument, argument_count;
    int each;           /* the band count of the TA_EACH_BAND inputs that it depends on, or 0 */
    bool quality;       /* a band that is used with bit operators */
    bool gives_classes; /* or truths or flags, whose mean says nothing */
    bool only_matched;  /* it is compared with codes, and never used as an amount */
    int twin;           /* of a compiled formula's band: the same band, raw if this is not */
    int position;       /* of a global that is used: among the formula's */
    ta_text_span label; /* the first text that gave it, if any */
} ta_node;

typedef struct {
    ta_node *nodes;
    int *arguments;
    ta_hash_table positions; /* of the nodes */
    double *numbers;
    int node_count, argument_count, number_count;
    size_t node_capacity, argument_capacity, number_capacity;
    bool derived; /* from a graph within the limits, and so not held to them */
    ta_status status;
    ta_error *err;
} ta_graph;

/* `err` receives the first failure, and must last while nodes are added. */
void ta_graph_init(ta_graph *graph, ta_error *err);
void ta_graph_free(ta_graph *graph);

/* True if `status` is TA_OK and nothing failed before. A failure must have written the graph's `err`. */
bool ta_graph_accept(ta_graph *graph, ta_status status);

int ta_graph_add(ta_graph *graph, ta_operation operation, const int *arguments, int count);
int ta_graph_constant(ta_graph *graph, double value);
/* TA_OP_RANK or TA_OP_PICK of `argument` in a copy of `table`. */
int ta_graph_lookup(ta_graph *graph, int op, int argument, const double *table, int size);
/* TA_GRAPH_OP(graph, TA_ADD, a, b) */
#define TA_GRAPH_OP(graph, code, ...)                                             \
    ta_graph_add(graph, (ta_operation){.op = (code)}, (const int[]){__VA_ARGS__}, \
                 (int)TA_COUNT_OF(((const int[]){__VA_ARGS__})))

/* The first band that a node with `each` goes through. */
const ta_operation *ta_graph_first_each(const ta_graph *graph, int node);
/* Fills `out` with `root` for each of its `each` bands. */
void ta_graph_expand(ta_graph *graph, int root, int *out);

static inline const int *ta_arguments_of(const ta_graph *graph, int node)
{
    return graph->arguments + graph->nodes[node].first_argument;
}

typedef enum {
    TA_USES_ALL,
    TA_USES_IN_PASS, /* but those by globals */
    TA_USES_IN_CELL  /* nor those by focal nodes */
} ta_use_scope;

/* Adds to `uses`, which starts with the wanted nodes above 0, each use by a node that is needed for those. */
void ta_graph_count_uses(const ta_graph *graph, int *uses, ta_use_scope scope);

#endif

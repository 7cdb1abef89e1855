/* What the files of built-in functions share. Each function is made from the graph's few operations. */
#ifndef TA_EXPR_FUNCTIONS_H
#define TA_EXPR_FUNCTIONS_H

#include "expr/compiler.h"

typedef struct ta_function_call ta_function_call;

/* Each `build` reads only the fields after it that concern it. */
typedef struct {
    const char *names; /* with spaces between */
    int least, most;   /* arguments */
    ta_term (*build)(const ta_function_call *f);
    int op;              /* an operation of the graph */
    const char *keyword; /* that its last argument may have */
    bool skips_nodata;
    bool takes_bands; /* of a lone input, with no `axis=0` */
    int grid_number;  /* for TA_OP_GRID: the first that it uses */
    ta_focal_op focal;
    ta_global_kind global;
} ta_function;

struct ta_function_call {
    ta_compiler *c;
    const ta_function *is;
    ta_text_span at, name;
    bool from_numpy;
    const ta_term *arguments;
    int count;
};

/* Nodes of the graph, where the call is named `f`. */
#define OP(...) TA_GRAPH_OP(f->c->graph, __VA_ARGS__)
#define NUMBER(value) ta_graph_constant(f->c->graph, value)
#define ARGUMENT(k) ta_value_of(f->c, &f->arguments[k])

static inline ta_term value(int node)
{
    return (ta_term){.node = node};
}

static inline ta_term truth(int node)
{
    return (ta_term){.node = node, .boolean = true};
}

static inline bool is_list(const ta_term *term)
{
    return term->kind == TA_TERM_LIST || term->kind == TA_TERM_TUPLE;
}

/* Refuses what is not a constant from 0 to 100. */
double ta_fraction_of(const ta_function_call *f, const ta_term *percent);

/* In functions_several.c */
ta_term ta_build_extreme(const ta_function_call *f);
ta_term ta_build_sum(const ta_function_call *f);
ta_term ta_build_mean(const ta_function_call *f);
ta_term ta_build_deviation(const ta_function_call *f);
ta_term ta_build_order_statistic(const ta_function_call *f);
ta_term ta_build_percentile(const ta_function_call *f);
ta_term ta_build_place_of_extreme(const ta_function_call *f);

/* In functions_tables.c */
ta_term ta_build_classify(const ta_function_call *f);
ta_term ta_build_digitize(const ta_function_call *f);
ta_term ta_build_reclass(const ta_function_call *f);
ta_term ta_build_is_in(const ta_function_call *f);
ta_term ta_build_piecewise_linear(const ta_function_call *f);

#endif

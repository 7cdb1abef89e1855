/* Seeded random formulas, each as text for the library and as terms for a plain evaluator. */
#ifndef TA_TESTS_RANDOM_FORMULA_H
#define TA_TESTS_RANDOM_FORMULA_H

#include "support/tiles.h"

/* The inputs are A, B and C; Q and R, which alone meet bit operators and are never scaled; and S1 to S40. */
enum { FIRST_FLAGS = 3, FIRST_OF_STACK = 5, MAX_OPERANDS = 40, INPUTS = FIRST_OF_STACK + MAX_OPERANDS };
enum { MAX_KEYS = 100, MAX_OPERATIONS = 16, MAX_TERMS = 800, MAX_RESULTS = 3, LONGEST_TERM = 60 };

/* A term's operation is one of these, a ta_binary_op or a ta_unary_op. */
enum {
    INPUT = 1000,
    RAW,
    CONSTANT,
    COL,
    ROW,
    WHERE,
    ND,
    CLIP,
    SKIPPING_AND,
    SKIPPING_OR,
    UNSIGNED_SHIFT,
    BITS,
    CLASSIFY,
    RECLASS,
    ISIN,
    INTERP,
    FOLD_MIN,
    FOLD_NANMIN,
    FOLD_MAX,
    MEAN,
    NANSUM,
    NANMEAN,
    MEDIAN,
    NANMEDIAN,
    MODE,
    NANMODE,
    PERCENTILE, /* its constant is the percent */
    NANPERCENTILE,
    ARGMAX,
    NANARGMIN
};

typedef struct {
    int count;
    double keys[MAX_KEYS], values[MAX_KEYS + 1]; /* the keys rise */
} table;

/* Operands are earlier terms, so some are used twice. */
typedef struct {
    int op, count, operands[MAX_OPERANDS];
    int input;
    double constant;
    const table *table;
    bool needed; /* by a result or the mask */
    int level;   /* how tightly its text binds */
    char text[LONGEST_TERM + 1];
} term;

/* What most of a formula's operations are. */
typedef enum { EXACT, AFFINE, LOGIC, FLAGS, TABLES, SEVERAL, FUNCTIONS, COPIES, THEMES } theme;

typedef struct {
    theme theme;
    term terms[MAX_TERMS];
    table tables[MAX_OPERATIONS + 1];
    int term_count, table_count;
    int results[MAX_RESULTS], result_count;
    int mask; /* a term, or -1 */
    bool uses[INPUTS];
    char text[TA_MAX_EXPR_LENGTH];
} formula;

/* With `one_band_part` it is short, and begins with operations on a single band. */
void make_formula(formula *f, uint64_t seed, bool one_band_part);
ta_expr *compile_formula(const formula *f);
ta_name input_name(int input);

/* The signs of zeros that tie in a median or a mode are not specified. */
static inline bool is_order_statistic(int op)
{
    return op >= MEDIAN && op <= NANPERCENTILE;
}

#define RANDOM_ITEM(seed, array) (array)[random_below(seed, COUNT_OF(array))]

static inline bool one_in(uint64_t *seed, int chances)
{
    return random_below(seed, chances) == 0;
}

#endif

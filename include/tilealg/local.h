/*
 * Local operations: each result cell depends on the same cell of the inputs. They work band by band;
 * of two tiles, one may have a single band, which then meets every band of the other.
 *
 * NoData in gives NoData out, except where noted. A result that is not finite from operands that are
 * (x/0, log(0), sqrt(-1)) is NoData, counted as undefined. The other rules are those of kernel.h.
 */
#ifndef TILEALG_LOCAL_H
#define TILEALG_LOCAL_H

#include <tilealg/kernel.h>

TA_BEGIN_DECLS

typedef enum ta_binary_op {
    TA_ADD = 1,
    TA_SUBTRACT,
    TA_MULTIPLY,
    TA_DIVIDE,       /* true division, for integers too */
    TA_FLOOR_DIVIDE, /* numpy's // */
    TA_MODULO,       /* numpy's %: the sign of the divisor */
    TA_FMOD,         /* C's fmod: the sign of the dividend */
    TA_POWER,
    TA_ATAN2, /* of (y, x), in radians */
    TA_HYPOT,
    TA_MIN,
    TA_MAX,
    TA_MIN_VALID, /* these two skip NoData: the result is NoData only where both operands are */
    TA_MAX_VALID,
    TA_EQUAL, /* comparisons and logic give 1, 0 or NoData; non-zero is true */
    TA_NOT_EQUAL,
    TA_LESS,
    TA_LESS_EQUAL,
    TA_GREATER,
    TA_GREATER_EQUAL,
    TA_AND,
    TA_OR,
    TA_XOR,
    TA_BIT_AND, /* bit operations cut fractions; an operand of 2^53 or more in size is undefined */
    TA_BIT_OR,
    TA_BIT_XOR,
    TA_SHIFT_LEFT, /* a count outside 0 to 63 is undefined */
    TA_SHIFT_RIGHT,
    TA_MASK, /* the first operand where the second is true; NoData where it is 0 or NoData */
    TA_MERGE /* the first operand, with its NoData filled from the second */
} ta_binary_op;

typedef enum ta_unary_op {
    TA_NEGATE = 101,
    TA_ABS,
    TA_SIGN,
    TA_FLOOR,
    TA_CEIL,
    TA_ROUND, /* half away from zero */
    TA_RINT,  /* half to even */
    TA_TRUNC,
    TA_SQRT,
    TA_EXP,
    TA_LOG, /* natural */
    TA_LOG2,
    TA_LOG10,
    TA_SIN, /* angles are in radians */
    TA_COS,
    TA_TAN,
    TA_ASIN,
    TA_ACOS,
    TA_ATAN,
    TA_SINH,
    TA_COSH,
    TA_TANH,
    TA_NOT,
    TA_BIT_NOT,   /* an unsigned band's own bits flipped (undefined for uint64); otherwise -x - 1 */
    TA_IS_NODATA, /* these two give 1 or 0, never NoData */
    TA_IS_VALID
} ta_unary_op;

/** `a op b`. The tiles must have one size. TA_MASK and TA_MERGE copy 64-bit integers exactly. */
TA_CHECKED ta_status ta_local(const ta_tile *a, ta_binary_op op, const ta_tile *b, ta_cell_type type,
                              const ta_kernel_options *options, ta_tile **out, ta_error *err);
/** The same with a number, or TA_NODATA, as the second operand or as the first. */
TA_CHECKED ta_status ta_local_scalar(const ta_tile *a, ta_binary_op op, double b, ta_cell_type type,
                                     const ta_kernel_options *options, ta_tile **out, ta_error *err);
TA_CHECKED ta_status ta_local_scalar_first(double a, ta_binary_op op, const ta_tile *b, ta_cell_type type,
                                           const ta_kernel_options *options, ta_tile **out, ta_error *err);

/** `op` of each cell. */
TA_CHECKED ta_status ta_local_unary(const ta_tile *tile, ta_unary_op op, ta_cell_type type,
                                    const ta_kernel_options *options, ta_tile **out, ta_error *err);

typedef struct ta_range {
    double min, max;
} ta_range;

/**
 * Maps `*from` onto `to` linearly, without clamping. A NULL `from` means each band's own range of finite
 * values. Where that range is a single value, valid cells become `to.min`.
 */
TA_CHECKED ta_status ta_local_rescale(const ta_tile *tile, const ta_range *from, ta_range to,
                                      ta_cell_type type, const ta_kernel_options *options, ta_tile **out,
                                      ta_error *err);

TA_END_DECLS
#endif

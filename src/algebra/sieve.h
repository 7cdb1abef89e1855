/* Packs the valid cells of a run together, for callbacks that must see no others, and spreads results back.
 */
#ifndef TA_ALGEBRA_SIEVE_H
#define TA_ALGEBRA_SIEVE_H

#include "tile/cells.h"

/* Which cells were kept: a byte of bits for each vector of them. */
typedef struct {
    uint8_t kept[TA_RUN];
} ta_sieve;

/* Both work in place, on arrays with room for TA_RUN cells, and may change those beyond `length`. */
typedef struct {
    /* Keeps the cells that are valid in all `count` arrays, in order. Returns how many there are. */
    size_t (*pack)(ta_sieve *sieve, void *const *arrays, int count, size_t length);
    /* Moves `kept` values to the places that they were packed from, with NoData between. */
    void (*spread)(const ta_sieve *sieve, void *values, size_t kept, size_t length);
} ta_sieve_loops;

/* For arrays in the int view or the double view, on the CPU path in use. */
const ta_sieve_loops *ta_select_sieve_loops(bool int_view);

#endif

/* The usual store of apply.c; compiled for each CPU path. */

/* False if a cell is not finite. x - x is +0, with no bit set, exactly where x is. */
TA_TARGET static bool TA_PATH(narrow)(const double *restrict values, size_t length, float *restrict cells)
{
    uint32_t any = 0;
    for (size_t i = 0; i < length; i++) {
        const float cell = (float)values[i];
        uint32_t bits;
        memcpy(&bits, &(float){cell - cell}, sizeof bits);
        any |= bits;
        cells[i] = cell;
    }
    return !any;
}

static narrowing_loop *const TA_PATH(loop) = TA_PATH(narrow);

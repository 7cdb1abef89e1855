/* The loops of tally.h; compiled for each CPU path. */

#define DEFINE_TALLY(tally, statements)                                                                      \
    TA_TARGET static void TA_PATH(take_##tally)(ta_run_values *restrict kept, const double *restrict values, \
                                                double rank, const double *restrict chooser, size_t length)  \
    {                                                                                                        \
        (void)rank, (void)chooser;                                                                           \
        for (size_t i = 0; i < length; i++) {                                                                \
            const double value = values[i];                                                                  \
            statements;                                                                                      \
        }                                                                                                    \
    }
EACH_TALLY(DEFINE_TALLY)

#define ENTRY(tally, statements) [tally] = TA_PATH(take_##tally),
static const tally_loops TA_PATH(loops) = {{EACH_TALLY(ENTRY)}};

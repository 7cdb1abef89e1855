/*
 * Seeded random formulas against a plain evaluator, bit for bit and count for count: over all cell types and
 * layouts, before and after long use, and from many threads. TILEALG_TEST_ROUNDS=N tries N times as many.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random/bands.h"
#include "random/evaluator.h"

/* After so many cells of the same types, a formula may be planned again, with tables. */
enum { WARM_CELLS = 1 << 20, THREADS = 4 };

/* Each has a seed of its own, so that two runs can differ in just one: a kept plan must notice which. */
enum { STORAGES, MARKERS, SCALINGS, OUTPUT_STORAGE, OUTPUT_MARKER, PACK, FILL, RAW_READS, CELLS, ASPECTS };

typedef struct {
    uint64_t number; /* which gives all the rest */
    formula formula;
    ta_expr *expr;
    uint64_t seeds[ASPECTS];
    bool to_warm; /* it will be run many times over, on narrow bands */
} test_case;

/* One run of a case, and what it should give. */
typedef struct {
    const test_case *of;
    int cols, rows;
    ta_tile *tiles[INPUTS];
    ta_cell_type type;
    ta_kernel_options options;
    laid_tile own_output; /* if `into` is not an input */
    exact *wanted;
    ta_counts wanted_counts;
} trial;

static void choose_size(trial *t, uint64_t *seed)
{
    static const int widths[] = {1,   7,   31,  63,  64,  65,   128,  139,  192,
                                 255, 256, 257, 512, 700, 1024, 1025, 1100, 2112};
    t->cols = one_in(seed, 3) ? 1 + random_below(seed, 300) : RANDOM_ITEM(seed, widths);
    t->cols += t->of->to_warm && t->cols < 128 ? 128 : 0; /* short rows would make warming slow */
    t->rows = t->of->to_warm ? 1 + 2000 / t->cols : 1 + random_below(seed, 2 + 200 / t->cols);
}

static void make_inputs(trial *t, uint64_t *seeds)
{
    const formula *f = &t->of->formula;
    const bool alike = one_in(&seeds[STORAGES], 2);
    ta_cell_type type = {0};
    ta_scaling scaling = {0};
    for (int i = 0; i < INPUTS; i++) {
        if (i > 0 && !f->uses[i])
            continue;
        if (i == 0 || !alike) {
            const theme theme = t->of->to_warm ? EXACT : f->theme;
            type = random_marker(&seeds[MARKERS], random_storage(&seeds[STORAGES], theme));
            scaling = random_scaling(&seeds[SCALINGS]);
        }
        const bool flags = i >= FIRST_FLAGS && i < FIRST_OF_STACK;
        t->tiles[i] =
            random_layout(&seeds[CELLS], t->cols, t->rows, 1, type, flags ? (ta_scaling){1, 0} : scaling)
                .tile;
        fill_randomly(&seeds[CELLS], t->tiles[i]);
    }
}

static void choose_output(trial *t, uint64_t *seeds)
{
    const formula *f = &t->of->formula;
    const int kind = random_below(&seeds[OUTPUT_STORAGE], 8);
    const ta_storage storage =
        kind < 2 && f->theme != COPIES ? TA_FLOAT64 /* which hides no rounding */
        : kind == 2 || (kind < 6 && f->theme == EXACT)
            ? TA_FLOAT32
            : random_storage(&seeds[OUTPUT_STORAGE], f->theme == COPIES ? COPIES : FLAGS);
    t->type = random_marker(&seeds[OUTPUT_MARKER], storage);
    t->options = (ta_kernel_options){sizeof t->options, .pack = random_scaling(&seeds[PACK])};
    t->options.raw = one_in(&seeds[RAW_READS], 8);
    t->options.has_fill = !one_in(&seeds[FILL], 4) || t->of->to_warm;
    t->options.fill = random_below(&seeds[FILL], 2);

    const int place = random_below(&seeds[CELLS], 8);
    if (place == 0 && f->result_count == 1 && !t->of->to_warm) {
        int input = random_below(&seeds[CELLS], INPUTS);
        while (!t->tiles[input])
            input--;
        t->options.into = t->tiles[input];
        t->type = ta_tile_band(t->options.into, 0)->type;
        t->options.pack = ta_tile_band(t->options.into, 0)->scaling;
    } else if (place < 4) {
        t->own_output =
            random_layout(&seeds[CELLS], t->cols, t->rows, f->result_count, t->type, t->options.pack);
        t->options.into = t->own_output.tile;
    }
}

/* Moving a float off its marker is slow in the reference, so the last such move is kept. */
typedef struct {
    exact value, stored;
} known_move;

static exact store(trial *t, exact value, known_move *known)
{
    ta_counts *counts = &t->wanted_counts;
    if (value == known->value) {
        counts->valid++;
        counts->moved++;
        return known->stored;
    }
    const ta_counts before = *counts;
    const exact stored = reference_store(t->type, value, &t->options, counts);
    if (counts->moved > before.moved && counts->clipped == before.clipped)
        *known = (known_move){value, stored};
    return stored;
}

static void work_out_wanted(trial *t)
{
    const formula *f = &t->of->formula;
    const ta_scaling pack = t->options.pack;
    known_move known = {NAN, NAN};
    exact *next = t->wanted = calloc((size_t)t->cols * t->rows * f->result_count, sizeof *t->wanted);
    for (int cell = 0; cell < t->cols * t->rows; cell++) {
        outcome results[MAX_RESULTS];
        evaluate_cell(f, t->tiles, cell % t->cols, cell / t->cols, t->options.raw, results);
        for (int k = 0; k < f->result_count; k++) {
            const exact value = results[k].number;
            const bool packed = pack.scale != 1 || pack.offset != 0;
            *next++ = store(t, packed ? ((double)value - pack.offset) / pack.scale : value, &known);
            t->wanted_counts.undefined += results[k].undefined;
        }
    }
}

static trial new_trial(const test_case *c)
{
    trial t = {.of = c};
    uint64_t seeds[ASPECTS];
    memcpy(seeds, c->seeds, sizeof seeds);
    choose_size(&t, &seeds[CELLS]);
    make_inputs(&t, seeds);
    choose_output(&t, seeds);
    work_out_wanted(&t);
    return t;
}

static void free_trial(trial *t)
{
    for (int i = 0; i < INPUTS; i++)
        ta_tile_release(t->tiles[i]);
    ta_tile_release(t->own_output.tile);
    free(t->wanted);
}

/* Prints what is needed to repeat a failure, with the inputs of one cell. */
static void describe(const trial *t, int col, int row)
{
    const formula *f = &t->of->formula;
    print_error("case %" PRIu64 " on %s, %d x %d, cell (%d, %d)\n", t->of->number, ta_cpu_name(ta_cpu_path()),
                t->cols, t->rows, col, row);
    fprintf(stderr, "%s\n", f->text); /* cmocka would cut it short */
    print_error("mask %s; to %s, pack %g %+g, fill %g, raw %d, into %s\n",
                f->mask < 0 ? "none" : f->terms[f->mask].text, ta_cell_type_name(t->type).text,
                t->options.pack.scale, t->options.pack.offset, t->options.has_fill ? t->options.fill : NAN,
                t->options.raw,
                t->own_output.tile ? "a given tile"
                : t->options.into  ? "an input"
                                   : "a new tile");
    for (int i = 0; i < INPUTS; i++) {
        const ta_band_memory *band = f->uses[i] ? ta_tile_band(t->tiles[i], 0) : NULL;
        if (band)
            print_error("%s: %s, scaling %g %+g, stride %td, stored %.21Lg\n", input_name(i).text,
                        ta_cell_type_name(band->type).text, band->scaling.scale, band->scaling.offset,
                        band->cell_stride, stored_at(t->tiles[i], 0, col, row));
    }
}

static void check_result(const trial *t, const ta_tile *got, ta_counts counts)
{
    const formula *f = &t->of->formula;
    const exact *next = t->wanted;
    assert_int_equal(ta_tile_band_count(got), f->result_count);
    for (int cell = 0; cell < t->cols * t->rows; cell++) {
        for (int k = 0; k < f->result_count; k++) {
            const exact wanted = *next++, stored = stored_at(got, k, cell % t->cols, cell / t->cols);
            if (same_value(stored, wanted) ||
                (stored == wanted && is_order_statistic(f->terms[f->results[k]].op)))
                continue;
            describe(t, cell % t->cols, cell / t->cols);
            fail_msg("result %d: wanted %.21Lg, got %.21Lg", k, wanted, stored);
        }
    }
    if (memcmp(&counts, &t->wanted_counts, sizeof counts) != 0)
        describe(t, 0, 0);
    assert_counts("counts", counts, t->wanted_counts);
}

static ta_status run(const trial *t, ta_tile *into, ta_counts *counts, ta_tile **out, ta_error *err)
{
    ta_kernel_options options = t->options;
    options.into = into;
    options.counts = counts;
    return ta_expr_run(t->of->expr, t->tiles, t->type, &options, into ? NULL : out, err);
}

static void run_and_check(const trial *t)
{
    const bool takes_nodata = t->type.has_marker || is_float_storage(t->type.storage) || t->options.has_fill;
    const ta_status wanted = takes_nodata || t->wanted_counts.nodata == 0 ? TA_OK : TA_ERR_NODATA;
    ta_counts counts = {0};
    ta_tile *made = NULL;
    ta_error err = {0};
    const ta_status status = run(t, t->options.into, &counts, &made, &err);
    if (status != wanted)
        describe(t, 0, 0);
    check_status(status, &err, wanted, "NoData cannot be stored", __FILE__, __LINE__);
    if (status == TA_OK)
        check_result(t, made ? made : t->options.into, counts);
    if (t->own_output.tile)
        assert_gaps_untouched(t->own_output);
    ta_tile_release(made);
}

static void check_new_trial(const test_case *c)
{
    trial t = new_trial(c);
    run_and_check(&t);
    free_trial(&t);
}

static void check_with_other(test_case *c, int aspect)
{
    c->seeds[aspect] = random_bits(&c->seeds[aspect]);
    check_new_trial(c);
}

static int runs_to_warm(const trial *t)
{
    return WARM_CELLS / (t->cols * t->rows) + 2;
}

/* Each test and each CPU path gets cases of its own. */
static void for_cases(int test, int count, bool to_warm, void (*check)(test_case *))
{
    const char *setting = getenv("TILEALG_TEST_ROUNDS");
    const double rounds = setting ? strtod(setting, NULL) : 1;
    assert_true(rounds > 0);
    test_case *c = malloc(sizeof *c);
    for (long i = 0; (double)i < count * rounds; i++) {
        uint64_t seed = c->number = (uint64_t)i * 100 + (uint64_t)test * 10 + ta_cpu_path();
        c->to_warm = to_warm;
        make_formula(&c->formula, random_bits(&seed), to_warm);
        for (int aspect = 0; aspect < ASPECTS; aspect++)
            c->seeds[aspect] = random_bits(&seed);
        c->expr = compile_formula(&c->formula);
        check(c);
        ta_expr_release(c->expr);
    }
    free(c);
}

static void check_on_two_inputs(test_case *c)
{
    uint64_t seed = ~c->number;
    check_new_trial(c);
    check_with_other(c, one_in(&seed, 3) ? STORAGES : random_below(&seed, ASPECTS));
}

static void random_formulas_match_a_plain_evaluator(void)
{
    for_cases(0, 1500, false, check_on_two_inputs);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of its first result, under its mask. */
static void check_globals(test_case *c)
{
    formula *f = &c->formula;
    trial t = new_trial(c);
    double *values = calloc((size_t)t.cols * t.rows, sizeof *values);
    int count = 0;
    for (int cell = 0; cell < t.cols * t.rows; cell++) {
        outcome results[MAX_RESULTS];
        evaluate_cell(f, t.tiles, cell % t.cols, cell / t.cols, t.options.raw, results);
        values[count] = (double)results->number;
        count += !isnan(values[count]);
    }
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    const double percents[] = {0, 100, (double)(c->number % 997) / 10};
    char *after_steps = strrchr(f->text, ';') ? strrchr(f->text, ';') + 1 : f->text;
    snprintf(after_steps, 2 * (size_t)LONGEST_TERM + 100,
             "x = %s; [global_min(x), global_max(x), global_percentile(x, %.17g)]",
             f->terms[f->results[0]].text, percents[2]);
    ta_expr *expr = compile_formula(f);
    ta_tile *got;
    assert_ok(ta_expr_run(expr, t.tiles, ta_cell_type_of(TA_FLOAT64),
                          TA_OPTIONS(ta_kernel_options, .raw = t.options.raw), &got, &err));
    for (int band = 0; band < COUNT_OF(percents); band++) {
        ta_statistics of;
        assert_ok(ta_tile_statistics(got, band, &of, &err));
        const double wanted = count ? percentile_of(values, count, percents[band]) : NAN;
        if (isnan(wanted) ? of.valid > 0 : of.min != wanted || of.max != wanted)
            fail_msg("case %" PRIu64 ": %s has %a in band %d, not %a", c->number, f->text, of.min, band,
                     wanted);
    }
    ta_tile_release(got);
    ta_expr_release(expr);
    free(values);
    free_trial(&t);
}

static void globals_of_random_formulas_match_sorting(void)
{
    for_cases(3, 500, false, check_globals);
}

static void check_around_warming(test_case *c)
{
    trial t = new_trial(c);
    run_and_check(&t);
    for (int left = runs_to_warm(&t); left > 0; left--) {
        ta_tile *made = NULL;
        assert_ok(run(&t, t.options.into, &(ta_counts){0}, &made, &err));
        ta_tile_release(made);
    }
    run_and_check(&t);
    free_trial(&t);
    uint64_t seed = ~c->number;
    check_with_other(c, CELLS);
    check_with_other(c, random_below(&seed, CELLS));
}

static void long_use_changes_no_cell(void)
{
    for_cases(1, 200, true, check_around_warming);
}

typedef struct {
    const trial *trial;
    ta_status status;
    ta_tile *last;
    ta_counts counts; /* of the last run */
} worker;

static void *run_repeatedly(void *user)
{
    worker *w = user;
    ta_expr *held = ta_expr_retain(w->trial->of->expr);
    for (int left = runs_to_warm(w->trial) * 2 / 3; left > 0 && w->status == TA_OK; left--) {
        ta_tile_release(w->last);
        w->counts = (ta_counts){0};
        w->status = run(w->trial, NULL, &w->counts, &w->last, NULL);
    }
    ta_expr_release(held);
    return NULL;
}

/* Two threads run on each of two sets of types, so both plans are made, and made again, while in use. */
static void check_from_threads(test_case *c)
{
    trial trials[2] = {new_trial(c)};
    c->seeds[STORAGES]++;
    trials[1] = new_trial(c);
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.trial = &trials[i % 2]};
        assert_int_equal(pthread_create(&threads[i], NULL, run_repeatedly, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(workers[i].status, TA_OK);
        check_result(workers[i].trial, workers[i].last, workers[i].counts);
        ta_tile_release(workers[i].last);
    }
    free_trial(&trials[0]);
    free_trial(&trials[1]);
}

static void threads_share_one_formula(void)
{
    for_cases(2, 12, true, check_from_threads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {each_cpu_test(random_formulas_match_a_plain_evaluator),
                                       plain_test(globals_of_random_formulas_match_sorting),
                                       each_cpu_test(long_use_changes_no_cell),
                                       plain_test(threads_share_one_formula)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/hash.h"
#include "support/support.h"

static int times_found(const ta_hash_table *table, uint64_t hash, size_t position)
{
    int times = 0;
    for (ta_hash_search search = ta_hash_find(table, hash); ta_hash_next(&search);)
        times += search.item.position == position;
    return times;
}

/* Few different hashes, round the table's end, make long runs that wrap. */
static void a_table_agrees_with_an_array_of_flags(void **state)
{
    (void)state;
    enum { ITEMS = 200, CHANGES = 2000 };
    for (uint64_t spread = 1; spread <= 4096; spread *= 8) {
        ta_hash_table table = {0};
        bool present[ITEMS] = {0};
        uint64_t hashes[ITEMS];
        size_t count = 0, most = 0;
        for (size_t i = 0; i < ITEMS; i++)
            hashes[i] = ta_hash_word(spread, i) % spread - spread / 2;
        for (uint64_t change = 0; change < CHANGES; change++) {
            const size_t at = ta_hash_word(1, change) % ITEMS;
            ta_hash_remove(&table, hashes[at], (ta_hash_item){.position = at});
            present[at] = !present[at];
            if (present[at])
                assert_int_equal(ta_hash_add(&table, hashes[at], (ta_hash_item){.position = at}, NULL),
                                 TA_OK);
            count = present[at] ? count + 1 : count - 1;
            most = count > most ? count : most;
            assert_int_equal(table.count, count);
            assert_int_equal(table.slot_count * sizeof *table.slots, ta_hash_table_bytes(most));
            for (size_t i = 0; i < ITEMS; i++)
                assert_int_equal(times_found(&table, hashes[i], i), present[i]);
        }
        ta_hash_table_free(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_table_agrees_with_an_array_of_flags)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

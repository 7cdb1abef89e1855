/* The defaults of a flow, from made-up control groups and from the affinity of the test itself. */
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/resources.h"
#include "support/threads.h"
#include "support/tiles.h"

/* `file` is a relative path and its text. */
static void write_file(const char *const file[2])
{
    char folder[256] = "";
    for (const char *slash = strchr(file[0], '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(memcpy(folder, file[0], (size_t)(slash - file[0])), 0700);
    FILE *stream = fopen(file[0], "w");
    assert_true(stream && fputs(file[1], stream) >= 0 && fclose(stream) == 0);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *position)
{
    (void)info, (void)kind, (void)position;
    return remove(path);
}

static void the_tightest_control_group_decides(void)
{
    static const struct {
        ta_quota wanted;
        const char *files[6][2];
    } cases[] = {
        {{INFINITY, INFINITY}, {{NULL}}},
        {{INFINITY, INFINITY}, {{"groups", "0::/\n"}, {"cpu.max", "max 100000\n"}, {"memory.max", "max\n"}}},
        {{INFINITY, INFINITY}, {{"groups", "nonsense\n0::/"}, {"cpu.max", ""}, {"memory.max", "much"}}},
        /* A container sees its own group at the root, whatever it is called. */
        {{1.5, 4096},
         {{"groups", "0::/elsewhere\n"}, {"cpu.max", "150000 100000\n"}, {"memory.max", "4096\n"}}},
        {{2, 1000},
         {{"groups", "0::/a/b\n"},
          {"a/cpu.max", "400 100\n"},
          {"a/b/cpu.max", "200 100\n"},
          {"a/memory.max", "1000\n"},
          {"a/b/memory.max", "2000\n"}}},
        /* Version 1. */
        {{0.5, 8192},
         {{"groups", "5:memory:/a\n3:cpu,cpuacct:/b\n"},
          {"memory/a/memory.limit_in_bytes", "8192\n"},
          {"cpu,cpuacct/b/cpu.cfs_quota_us", "50000\n"},
          {"cpu,cpuacct/b/cpu.cfs_period_us", "100000\n"},
          {"cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
          {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char root[] = "cgroup-XXXXXX";
        assert_true(mkdtemp(root) && chdir(root) == 0);
        for (int k = 0; k < COUNT_OF(cases[i].files) && cases[i].files[k][0]; k++)
            write_file(cases[i].files[k]);
        const ta_quota got = ta_cgroup_quota("groups", ".");
        assert_true(chdir("..") == 0 && nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
        assert_same_double(got.cores, cases[i].wanted.cores);
        assert_same_double(got.memory, cases[i].wanted.memory);
    }
}

static void a_process_bound_to_one_core_gets_one_thread(void)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    ta_flow *flow = new_flow(0, 0);
    assert_int_equal(ta_flow_threads(flow), 1);
    ta_flow_free(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(the_tightest_control_group_decides),
        plain_test(a_process_bound_to_one_core_gets_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

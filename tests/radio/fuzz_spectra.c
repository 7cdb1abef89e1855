/* The reader of .cor files and the search behind it, on a good file whose words the input replaces. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tilealg/radio/fringe.h>

enum { RECORDS = 4, RECORD_WORDS = 32 + 8, WORDS = 64 + RECORDS * RECORD_WORDS };

static ta_status check_names(const ta_fringe *fringe, void *user, ta_error *err)
{
    (void)user;
    (void)err;
    if (strpbrk(fringe->stations[0], ",\"\n=-") || !fringe->stations[1][0])
        abort();
    return TA_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint32_t words[WORDS] = {0x3EA2F983, [3] = 1000, [6] = 8, [7] = RECORDS};
    for (uint32_t i = 64; i < WORDS; i++)
        words[i] = (i - 64) % RECORD_WORDS >= 32 ? 0x3F000000 + (i << 16)
                   : (i - 64) % RECORD_WORDS     ? 0
                                                 : i / RECORD_WORDS;
    for (size_t i = 0; i + 5 <= size; i += 5)
        memcpy(&words[data[i] % WORDS], data + i + 1, 4);
    const int fd = memfd_create("spectra", 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    ta_flow *flow;
    ta_error err = {0};
    if (write(fd, words, sizeof words) != sizeof words ||
        ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 18), &flow, &err) != TA_OK)
        abort();
    ta_spectra *spectra;
    ta_status status = ta_spectra_open(path, &spectra, &err);
    if (status == TA_OK)
        status = ta_fringe_search(flow, spectra, NULL, check_names, NULL, &err);
    if (status != TA_OK && !err.message[0])
        abort();
    ta_spectra_close(spectra);
    ta_flow_free(flow);
    close(fd);
    return 0;
}

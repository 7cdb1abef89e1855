/* The transforms of a correlation alone, with its plan and in the cache: ffts LENGTH SAMPLES OUT. Prints
 * seconds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "radio/fft.h"

enum { LONGEST = 1 << 16 };

int main(int argc, char **argv)
{
    static _Alignas(TA_FFT_ALIGNMENT) fftwf_complex from[LONGEST], to[LONGEST];
    const long length = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    fftwf_plan plan;
    if (length < 2 || length > LONGEST ||
        ta_fft_plan_float((ta_fft_shape){.length = (int)length, .sign = FFTW_FORWARD}, &plan, NULL) != TA_OK)
        return 2;
    for (long i = 0; i < length; i++)
        from[i][0] = from[i][1] = (float)(i % 7) - 3;
    const clock_t start = clock();
    for (long left = strtol(argv[2], NULL, 10); left > 0; left -= length)
        fftwf_execute_dft(plan, from, to);
    printf("%.6f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    fftwf_destroy_plan(plan);
    FILE *out = fopen(argv[3], "wb");
    return !out || fwrite(to, sizeof *to, (size_t)length, out) == 0 || fclose(out) != 0;
}

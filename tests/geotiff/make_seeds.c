/* Writes the seeds of fuzz_file.c to the working directory. */
#include <stdio.h>

#include "support/oracle.h"

#define TILES " -co TILED=YES -co BLOCKXSIZE=16 -co BLOCKYSIZE=16"

int main(void)
{
    static const char *const kinds[] = {
        "-b 1 -a_nodata 3 -a_scale 0.5 -mo A=b",
        "-b 1 -b 2 -ot Int16 -co COMPRESS=DEFLATE -co PREDICTOR=2 -co ENDIANNESS=BIG" TILES,
        "-b 1 -ot Float32 -a_nodata -9.5 -co COMPRESS=ZSTD -co PREDICTOR=3 -co BLOCKYSIZE=2",
        "-b 1 -ot Float32 -co NBITS=16 -co BIGTIFF=YES -a_srs EPSG:32631+5773",
        "-b 1 -b 2 -ot UInt16 -co NBITS=11 -co INTERLEAVE=BAND -co COMPRESS=LZW",
        "-b 1 -b 2 -co ALPHA=YES -co COMPRESS=PACKBITS -gcp 0 0 4 51 -gcp 1 2 3 4",
        "-b 1 -scale 0 255 0 3 -co NBITS=2 -co PHOTOMETRIC=PALETTE -a_srs \"+proj=lcc +lat_1=40 +lat_2=50 "
        "+ellps=bessel "
        "+towgs84=1,2,3\"",
        "-mo \"NODATA_VALUES=1 1 1\" -a_srs ESRI:54009",
        "-co COMPRESS=JPEG -co PHOTOMETRIC=YCBCR" TILES,
        "-co PHOTOMETRIC=CIELAB" TILES,
        "-of COG -b 1 -mask 2 -co OVERVIEW_COUNT=1 -co BLOCKSIZE=16",
    };
    start_gdal(NULL);
    gdal_make("/vsimem/in.tif", 19, 5, 3, GDT_Byte, "");
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        char path[32];
        (void)snprintf(path, sizeof path, "seed%d.tif", i);
        gdal_translate("/vsimem/in.tif", path, kinds[i]);
    }
    return stop_gdal(NULL);
}

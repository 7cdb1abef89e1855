#include "cmdkit/png_bytes.h"

#include <png.h>
#include <stdlib.h>

static bool encode(png_structp png, png_infop info, FILE *stream, int cols, int rows, const ta_color *pixels)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, stream);
    png_set_IHDR(png, info, (png_uint_32)cols, (png_uint_32)rows, 8, PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_filter(png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_NONE);
    png_set_compression_level(png, 0);
    png_write_info(png, info);
    for (int row = 0; row < rows; row++)
        png_write_row(png, (png_const_bytep)(pixels + (size_t)row * (size_t)cols));
    png_write_end(png, NULL);
    return true;
}

ta_bytes kit_png_bytes(kit_job *job, int cols, int rows, const ta_color *pixels)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    bool ok = stream && info && encode(png, info, stream, cols, rows, pixels);
    png_destroy_write_struct(&png, &info);
    ok &= stream && fclose(stream) == 0;
    kit_own(job, bytes, free);
    if (!ok)
        kit_fail(job, "out of memory");
    return ok ? (ta_bytes){bytes, size} : (ta_bytes){0};
}

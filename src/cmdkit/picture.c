#include "cmdkit/picture.h"

#include <png.h>

typedef struct {
    int cols, rows;
    const ta_color *pixels;
} picture;

static bool encode(FILE *stream, const void *user)
{
    const picture *from = user;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)from->cols,
                       .height = (png_uint_32)from->rows,
                       .format = PNG_FORMAT_RGBA,
                       .flags = PNG_IMAGE_FLAG_FAST};
    return png_image_write_to_stdio(&image, stream, false, from->pixels, 0, NULL);
}

bool kit_write_png(kit_job *job, kit_file file, int cols, int rows, const ta_color *pixels)
{
    return kit_write_file(job, file, encode, &(picture){cols, rows, pixels});
}

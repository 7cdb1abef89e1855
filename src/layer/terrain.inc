/* The loop of terrain.c; compiled for each CPU path. */

TA_TARGET static size_t TA_PATH(terrain_run)(const terrain_state *state, const gradient_map *map,
                                             const ta_cell_shape *shapes, const double *restrict heights,
                                             size_t pitch, size_t length, double *restrict results)
{
    const double *top = heights + 1, *middle = top + pitch, *bottom = middle + pitch;
    const gradient_map to = *map;
    double east[TA_RUN], north[TA_RUN];
    int64_t undefined = 0;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)length; i++) {
        const double centre = middle[i];
        const double falling = or_centre(bottom[i + 1], centre) - or_centre(top[i - 1], centre),
                     rising = or_centre(top[i + 1], centre) - or_centre(bottom[i - 1], centre);
        const double across =
            falling + rising + 2 * (or_centre(middle[i + 1], centre) - or_centre(middle[i - 1], centre));
        const double down = falling - rising + 2 * (or_centre(bottom[i], centre) - or_centre(top[i], centre));
        const double to_east = across * to.east.x + down * to.east.y,
                     to_north = across * to.north.x + down * to.north.y;
        const bool finite = fabs(to_east) + fabs(to_north) + (centre - centre) < 1e150;
        undefined += !finite & (centre == centre);
        east[i] = finite ? to_east : TA_NODATA;
        north[i] = finite ? to_north : TA_NODATA;
    }
    for (size_t i = 0; shapes && i < length; i++) {
        const ta_cell_shape shape = shapes[i];
        const double along = east[i] / shape.across, aside = (north[i] - shape.down.x * along) / shape.down.y;
        const double size = sqrt(shape.north.x * shape.north.x + shape.north.y * shape.north.y);
        /* At a pole any direction will do. */
        const double north_x = size > 0 ? shape.north.x / size : 0,
                     north_y = size > 0 ? shape.north.y / size : 1;
        undefined += (along != along) & (east[i] == east[i]);
        east[i] = along * north_y - aside * north_x;
        north[i] = along * north_x + aside * north_y;
    }
    if (state->op == TA_TERRAIN_HILLSHADE) {
        const double sun_east = state->sun_east, sun_north = state->sun_north, sun_up = state->sun_up;
        for (size_t i = 0; i < length; i++) {
            const double light = (sun_up - east[i] * sun_east - north[i] * sun_north) /
                                 sqrt(1 + east[i] * east[i] + north[i] * north[i]);
            results[i] = light < 0 ? 1 : 1 + 254 * light;
        }
    } else if (state->op == TA_TERRAIN_ASPECT) {
        for (size_t i = 0; i < length; i++) {
            const double off_axis = degrees_of(fabs(east[i]), fabs(north[i]));
            const double from_north = north[i] > 0 ? 180 - off_axis : off_axis;
            const double bearing = east[i] > 0 ? 360 - from_north : from_north;
            results[i] = bearing >= 360 - 0x1p-16 ? 0 : bearing; /* a float32 would round it to 360 */
        }
    } else if (state->percent) {
        for (size_t i = 0; i < length; i++)
            results[i] = 100 * sqrt(east[i] * east[i] + north[i] * north[i]);
    } else {
        for (size_t i = 0; i < length; i++)
            results[i] = degrees_of(sqrt(east[i] * east[i] + north[i] * north[i]), 1);
    }
    return (size_t)undefined;
}

static terrain_fn *const TA_PATH(loop) = TA_PATH(terrain_run);

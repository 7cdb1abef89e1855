#include "radio/cli/geometry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmdkit/options.h"
#include "cmdkit/table.h"
#include "cmdkit/text.h"

enum { POSITIONS, SOURCE, SOURCE_NAME, EARTH_ORIENTATION };
static const kit_option options[] = {
    [POSITIONS] = {"positions", "FILE.csv",
                   "The stations in the ITRF, in the columns station, x, y and z, in metres. Their geometric "
                   "delays are computed, and any others are added as clocks.",
                   .recorded = true},
    [SOURCE] = {"source", "RA,DEC",
                "Its place in the ICRS: 12:30:49.42,+12:23:28.04, 12h30m49.42s,12d23m28.04s, or degrees.",
                .recorded = true},
    [SOURCE_NAME] = {"source-name", "NAME", "What UVFITS calls it.", .recorded = true},
    [EARTH_ORIENTATION] = {"earth-orientation", "UT1-UTC,X,Y",
                           "The day's values from the IERS, in seconds and arcseconds. Default: 0,0,0.",
                           .recorded = true, .elsewhere = "eop"},
    {0},
};
const kit_group radio_geometry_options = {"Geometry", options};

/* In degrees, or NaN. With minutes, the first number is in the `unit` h or d. */
static double parse_angle(const char *text, char unit)
{
    const double sign = *text == '-' ? -1 : 1;
    const char marks[] = {unit, 'm', 's'};
    double sum = 0;
    text += *text == '-' || *text == '+';
    for (int i = 0; i < 3; i++) {
        const size_t length = strspn(text, "0123456789.");
        char *end;
        const double part = strtod(text, &end);
        if (length == 0 || end != text + length || (i > 0 && part >= 60))
            break;
        if (i == 0 && (!*end || strcmp(end, "d") == 0))
            return sign * part;
        sum += part / pow(60, i);
        if (!*end || (*end == marks[i] && !end[1]))
            return sign * sum * (unit == 'h' ? 15 : 1);
        if (part != floor(part) || (*end != marks[i] && *end != ':' && *end != ' '))
            break;
        text = end + 1 + strspn(end + 1, " ");
    }
    return NAN;
}

static void read_source(kit_job *job, ta_geometry *geometry)
{
    const char *text = kit_value(job, &options[SOURCE]);
    int count;
    const char **angles = kit_split_list(job, text, &count);
    const double ra = count == 2 ? parse_angle(angles[0], 'h') : NAN;
    const double dec = count == 2 ? parse_angle(angles[1], 'd') : NAN;
    if (!(ra >= 0 && ra <= 360 && fabs(dec) <= 90))
        kit_wrong(
            job,
            "--source: \"%s\" is no right ascension and declination, such as 12:30:49.42,+12:23:28.04 or "
            "187.7059,12.3911",
            text);
    geometry->ra = ra / 180 * M_PI;
    geometry->dec = dec / 180 * M_PI;
}

static const char *stations_in(kit_job *job, const kit_table *table, int column)
{
    enum { MOST_NAMED = 30 };
    const char *names = NULL;
    for (int row = 0; row < table->row_count && row <= MOST_NAMED; row++)
        names =
            kit_join(job, names, ", ",
                     row < MOST_NAMED ? kit_format(job, "\"%.40s\"", kit_cell(table, row, column)) : "...");
    return names ? names : "none";
}

static const double *read_position(kit_job *job, const kit_table *table, const int *columns, const char *name)
{
    double *position = NULL;
    for (int row = 0; row < table->row_count && kit_ok(job); row++) {
        if (!kit_same_heading(kit_cell(table, row, columns[0]), name))
            continue;
        if (position)
            kit_refuse_cell(job, table, row, columns[0], "has a position already");
        position = kit_alloc(job, 3, sizeof *position);
        for (int i = 0; i < 3; i++)
            if (isnan(position[i] = kit_cell_number(job, table, row, columns[i + 1])))
                kit_refuse_cell(job, table, row, columns[i + 1], "is not a number");
    }
    if (!position && kit_ok(job))
        kit_fail(job, "%s has no row for station %s; it has %s", table->path, name,
                 stations_in(job, table, columns[0]));
    return position;
}

static void read_positions(kit_job *job, radio_stations stations, const double **positions)
{
    static const char *const headings[] = {"station", "x", "y", "z", NULL};
    const kit_table *table = kit_read_table(job, kit_value(job, &options[POSITIONS]), headings);
    if (!table)
        return;
    int columns[4];
    for (int i = 0; i < 4; i++)
        if ((columns[i] = kit_find_column(job, table, headings[i])) < 0)
            kit_fail(job, "%s must have the columns station, x, y and z, and lacks %s", table->path,
                     headings[i]);
    for (int i = 0; i < stations.count && kit_ok(job); i++)
        positions[i] = read_position(job, table, columns, stations.names[i]);
}

radio_array radio_read_array(kit_job *job, radio_stations stations)
{
    radio_array array = {.positions = kit_alloc(job, (size_t)stations.count, sizeof(double *))};
    if (!kit_given(job, &options[POSITIONS]) || !kit_given(job, &options[SOURCE])) {
        for (const kit_option *option = options; option->name; option++)
            if (kit_given(job, option))
                kit_wrong(job, "--%s is part of a geometry, which needs both --positions and --source",
                          option->name);
        return array;
    }
    double orientation[3] = {0};
    array.lacks_orientation = !kit_numbers(job, &options[EARTH_ORIENTATION], 3, 3, orientation);
    const double arcsecond = M_PI / 180 / 3600;
    ta_geometry *geometry = kit_alloc(job, 1, sizeof *geometry);
    *geometry =
        (ta_geometry){sizeof *geometry, kit_value(job, &options[SOURCE_NAME]), .ut1_utc = orientation[0],
                      .pole = {orientation[1] * arcsecond, orientation[2] * arcsecond}};
    array.geometry = geometry;
    read_source(job, geometry);
    if (kit_ok(job))
        read_positions(job, stations, array.positions);
    return array;
}

void radio_check_horizons(kit_job *job, radio_array array, radio_stations stations, ta_instant time)
{
    const double dip = -2e5; /* w at two degrees below, which covers refraction and the Earth's flattening */
    ta_error err;
    double uvw[3];
    for (int i = 0; array.geometry && i < stations.count; i++)
        if (ta_station_uvw(array.geometry, array.positions[i], time, uvw, &err) == TA_OK && uvw[2] < dip)
            kit_warn(job, "the source is below the horizon of %s at %.19s: check --source and --positions",
                     stations.names[i], ta_instant_text(time).text);
}

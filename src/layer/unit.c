#include "layer/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

#define FOOT 0.3048
#define SURVEY_FOOT (1200.0 / 3937)

enum { LONGEST_WORD = 64 };

/* Each spelling is between spaces, in lower case, with no separators and no plural. */
typedef struct {
    const char *spellings;
    double metres;
} known_unit;

static const known_unit known_units[] = {
    {" m metre meter masl mamsl metresabovesealevel metersabovesealevel ", 1},
    {" ft foot feet internationalfoot internationalfeet intlfoot footinternational ", FOOT},
    {" ussurveyfoot ussurveyfeet ussurveyft surveyfoot surveyfeet usfoot usfeet usft ftus footus feetus ",
     SURVEY_FOOT},
    {" km kilometre kilometer ", 1000},
    {" dm decimetre decimeter ", 0.1},
    {" cm centimetre centimeter ", 0.01},
    {" mm millimetre millimeter ", 0.001},
    {" in inch inche ", 0.0254},
    {" yd yard ", 0.9144},
    {" fathom ", 1.8288},
    {" k kelvin degk degreek degreesk degreekelvin degreeskelvin °k ", 0},
    {" c celsius degc degreec degreesc degcelsius degreecelsius degreescelsius centigrade °c ºc ℃ ", 0},
    {" f fahrenheit degf degreef degreesf degreefahrenheit degreesfahrenheit °f ºf ℉ ", 0},
    {" deg degree ° ", 0},
    {" rad radian ", 0},
    {" % percent percentage pct ", 0},
    {" 1 unitless dimensionless fraction reflectance ratio ", 0},
    {" s sec second ", 0},
    {" h hr hour ", 0},
    {" d day ", 0},
    {" yr year a ", 0},
    {" kg kilogram ", 0},
    {" g gram ", 0},
    {" t tonne ", 0},
    {" ha hectare ", 0},
    {" w watt ", 0},
    {" pa pascal ", 0},
    {" hpa hectopascal mb mbar millibar ", 0},
    {" um µm μm micron micrometre micrometer ", 0},
    {" sr steradian ", 0},
    {" db decibel ", 0},
};

/* Writes `length` bytes as the table has them. */
static void spell(const char *text, size_t length, char word[LONGEST_WORD])
{
    size_t used = 0;
    word[used++] = ' ';
    for (size_t i = 0; i < length && used < LONGEST_WORD - 2; i++)
        if (!strchr(" _-.()[]", text[i]))
            word[used++] = ta_lower(text[i]);
    memcpy(word + used, " ", 2);
}

static const known_unit *find_unit(const char *text, size_t length)
{
    char word[LONGEST_WORD];
    spell(text, length, word);
    for (int singular = 0; singular < 2; singular++) {
        for (size_t i = 0; i < TA_COUNT_OF(known_units); i++)
            if (strstr(known_units[i].spellings, word))
                return &known_units[i];
        /* "ms" is no plural. */
        const size_t end = strlen(word) - 2;
        if (end < 4 || word[end] != 's')
            break;
        memcpy(word + end, " ", 2);
    }
    return NULL;
}

bool ta_unit_is_stated(const char *unit)
{
    static const char *const unstated[] = {"  ",     " unknown ", " unspecified ", " undefined ",
                                           " none ", " n/a ",     " na "};
    char word[LONGEST_WORD];
    spell(unit, unit ? strlen(unit) : 0, word);
    for (size_t i = 0; i < TA_COUNT_OF(unstated); i++)
        if (strcmp(word, unstated[i]) == 0)
            return false;
    return true;
}

double ta_unit_metres(const char *unit)
{
    const known_unit *known = unit ? find_unit(unit, strlen(unit)) : NULL;
    return known ? known->metres : 0;
}

static uint64_t hash_word(const char *text, size_t length)
{
    char word[LONGEST_WORD];
    spell(text, length, word);
    const known_unit *known = find_unit(text, length);
    return ta_hash_text(1, !known                         ? word
                           : known->metres == SURVEY_FOOT ? known_units[1].spellings
                                                          : known->spellings);
}

/* The sum of each factor's hash times its power, so that their order and notation don't matter. */
static uint64_t hash_unit(const char *unit)
{
    if (find_unit(unit, strlen(unit)))
        return hash_word(unit, strlen(unit));
    uint64_t sum = 0, sign = 1;
    while (*unit) {
        const size_t length = strcspn(unit, " _./*^()[]-+0123456789");
        const bool divides = *unit == '/' || (length == 3 && strncmp(unit, "per", 3) == 0);
        char *end = (char *)unit + TA_MAX_OF(length, 1);
        if (divides) {
            sign = UINT64_MAX;
        } else if (length > 0) {
            const char *power = end + strspn(end, "^*");
            const long exponent = *power == ' ' ? 0 : strtol(power, &end, 10);
            sum += hash_word(unit, length) * sign * (uint64_t)(exponent ? exponent : 1);
        } else if (*unit >= '0' && *unit <= '9') {
            const double factor = ta_strtod(unit, &end);
            sum += factor == 1 ? 0 : ta_hash(1, &factor, sizeof factor) * sign;
        }
        unit = end;
    }
    return sum;
}

bool ta_same_unit(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || hash_unit(a) == hash_unit(b);
}

const char *ta_height_unit_of(double metres)
{
    if (fabs(metres / SURVEY_FOOT - 1) < 1e-7)
        return "US survey foot";
    return fabs(metres - 1) < 1e-3 ? "metre" : fabs(metres / FOOT - 1) < 1e-3 ? "foot" : NULL;
}

const char *ta_unit_converted(const char *unit, double factor)
{
    return fabs(factor - 1) < 0.01 ? NULL : ta_height_unit_of(ta_unit_metres(unit) / factor);
}

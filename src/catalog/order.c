#include "catalog/order.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "flow/flow.h"

ta_moment ta_moment_of(const ta_scene_entry *entry, ta_date date, int position)
{
    /* Whole seconds, as a table keeps them. */
    return (ta_moment){position, entry->pass && *entry->pass ? entry->pass : NULL, date,
                       entry->has_time ? (int)entry->time : -1, .top = position};
}

int ta_compare_moments(const ta_moment *a, const ta_moment *b)
{
    const int days = ta_date_to_days(a->date) - ta_date_to_days(b->date);
    return days ? days : a->second - b->second;
}

static int by_pass(const void *a, const void *b)
{
    const ta_moment *p = a, *q = b;
    const int order = strcmp(p->pass ? p->pass : "", q->pass ? q->pass : "");
    return order ? order : p->position - q->position;
}

static int as_listed(const void *a, const void *b)
{
    const ta_moment *p = a, *q = b;
    return p->top != q->top ? p->top - q->top : p->position - q->position;
}

static int by_time(const void *a, const void *b)
{
    const int order = ta_compare_moments(a, b);
    return order ? order : as_listed(a, b);
}

/* Returns the days from its first scene to its last. */
static int join_pass(ta_moment *scenes, int count)
{
    ta_moment earliest = scenes[0];
    int last = INT32_MIN;
    for (int i = 0; i < count; i++) {
        if (!scenes[i].date.year)
            continue;
        last = TA_MAX_OF(last, ta_date_to_days(scenes[i].date));
        if (!earliest.date.year || ta_compare_moments(&scenes[i], &earliest) < 0)
            earliest = scenes[i];
    }
    for (int i = 0; i < count; i++) {
        scenes[i].date = earliest.date;
        scenes[i].second = earliest.second;
        scenes[i].top = scenes[0].position;
    }
    return earliest.date.year ? last - ta_date_to_days(earliest.date) : 0;
}

void ta_order_moments(ta_flow *flow, ta_moment *moments, int count, bool keep_order)
{
    qsort(moments, (size_t)count, sizeof *moments, by_pass);
    bool has_warned = false;
    for (int start = 0, end = 1; start < count; start = end++) {
        const char *pass = moments[start].pass;
        while (pass && end < count && strcmp(pass, moments[end].pass) == 0)
            end++;
        const int days = join_pass(moments + start, end - start);
        if (days > 1 && !has_warned)
            ta_flow_warn(
                flow,
                "the scenes of the pass \"%.100s\" are %d days apart, and are mosaicked as one. If they "
                "are not one overflight, rename the column `pass`",
                pass, days);
        has_warned |= days > 1;
        keep_order |= !moments[start].date.year;
    }
    qsort(moments, (size_t)count, sizeof *moments, keep_order ? as_listed : by_time);
    for (int i = 0; i < count; i++)
        moments[i].merged = i ? moments[i - 1].merged + (moments[i].top != moments[i - 1].top) : 0;
}

/* The loops of curves.h; compiled for each CPU path. Time goes in the outer loops, and cells in the inner. */

/* Filling */

/* Makes an observation the latest of those cells that have one. */
TA_TARGET static inline void TA_PATH(observe)(const double *restrict seen, double day, size_t length,
                                              double *restrict values, double *restrict days)
{
    for (size_t i = 0; i < length; i++) {
        const double value = seen[i], kept = values[i], kept_day = days[i];
        values[i] = is_seen(value) ? value : kept;
        days[i] = is_seen(value) ? day : kept_day;
    }
}

/* `values` comes with the observations after `day`. A side that has none has NaN for its day. */
TA_TARGET static inline void TA_PATH(bridge)(ta_bridge how, double max_gap, double day, size_t length,
                                             const double *restrict before, const double *restrict from,
                                             const double *restrict to, double *restrict values)
{
    for (size_t i = 0; i < length; i++) {
        const double early = before[i], late = values[i], gap = to[i] - from[i], since = day - from[i];
        const double value = how == TA_BRIDGE_LINEAR    ? (late - early) / gap * since + early
                             : how == TA_BRIDGE_NEAREST ? (2 * since <= gap ? early : late)
                                                        : early;
        values[i] = since == 0 ? early : gap <= max_gap ? value : TA_NODATA;
    }
}

TA_TARGET static void TA_PATH(fill)(ta_curves seen, ta_bridge how, double max_gap, size_t length,
                                    ta_curves out, ta_run_values *spare)
{
    _Alignas(64) ta_run_values values, days;
    set_run(values, TA_NODATA, length);
    set_run(days, TA_NODATA, length);
    for (int j = out.count - 1, k = seen.count - 1; j >= 0; j--) {
        for (; k >= 0 && seen.days[k] > out.days[j]; k--)
            TA_PATH(observe)(seen.values[k], seen.days[k], length, values, days);
        memcpy(out.values[j], values, length * sizeof *values);
        memcpy(spare[j], days, length * sizeof *days);
    }
    set_run(days, TA_NODATA, length);
    for (int j = 0, k = 0; j < out.count; j++) {
        for (; k < seen.count && seen.days[k] <= out.days[j]; k++)
            TA_PATH(observe)(seen.values[k], seen.days[k], length, values, days);
        if (how == TA_BRIDGE_LINEAR)
            TA_PATH(bridge)
        (TA_BRIDGE_LINEAR, max_gap, out.days[j], length, values, days, spare[j], out.values[j]);
        else TA_PATH(bridge)(how == TA_BRIDGE_NEAREST ? TA_BRIDGE_NEAREST : TA_BRIDGE_PREVIOUS, max_gap,
                             out.days[j], length, values, days, spare[j], out.values[j]);
    }
}

/* Savitzky-Golay */

/* The value at one place of a window, for the cells that are `wanted`. Any gap in the window makes it NaN. */
TA_TARGET static inline void TA_PATH(fit)(ta_run_values *filled, const double *weights, int window,
                                          size_t length, const double *restrict wanted, double *restrict out)
{
    _Alignas(64) ta_run_values sums;
    set_run(sums, 0, length);
    for (int k = 0; k < window; k++)
        for (size_t i = 0; i < length; i++)
            sums[i] += weights[k] * filled[k][i];
    for (size_t i = 0; i < length; i++) {
        const double sum = sums[i], kept = out[i];
        out[i] = ((wanted[i] != 0) & (sum == sum)) ? sum : kept;
    }
}

/* Marks the cells whose stretch ends beside a window: at `beyond`, or with no dates there for NULL. */
TA_TARGET static inline bool TA_PATH(find_ends)(const double *beyond, const double *restrict outermost,
                                                size_t length, double *restrict ends)
{
    int64_t count = 0;
    for (size_t i = 0; i < length; i++) {
        const bool is_end = (!beyond || beyond[i] != beyond[i]) & (outermost[i] == outermost[i]);
        ends[i] = is_end ? 1 : 0;
        count += is_end;
    }
    return count > 0;
}

TA_TARGET static void TA_PATH(savgol)(ta_curves filled, const double *weights, int window, size_t length,
                                      ta_run_values *out)
{
    _Alignas(64) ta_run_values all, starts, ends;
    set_run(all, 1, length);
    for (int j = 0; j < filled.count; j++)
        set_run(out[j], TA_NODATA, length);
    for (int first = 0, half = window / 2; first + window <= filled.count; first++) {
        ta_run_values *in = filled.values + first;
        const bool any_start = TA_PATH(find_ends)(first ? in[-1] : NULL, in[0], length, starts);
        const bool any_end = TA_PATH(find_ends)(first + window < filled.count ? in[window] : NULL,
                                                in[window - 1], length, ends);
        for (int k = any_start ? 0 : half; k <= (any_end ? window - 1 : half); k++) {
            const double *wanted = k < half ? starts : k > half ? ends : all;
            TA_PATH(fit)(in, weights + (ptrdiff_t)k * window, window, length, wanted, out[first + k]);
        }
    }
}

/*
 * Whittaker. The normal equations have five diagonals, and are eliminated row by row as they are made. Days
 * past a cell's last observation are cut loose: they don't change the others, but would cost them digits.
 */

/* What the next two rows have so far, from observations and from the rows above. */
typedef struct {
    _Alignas(64) ta_run_values diagonal[2], right_side[2], beside, first_day, last_day;
} TA_PATH(rows);

/* An observation that lies `share` of the way from the next row's day to the one after. */
TA_TARGET static inline void TA_PATH(add_observation)(TA_PATH(rows) *restrict r, const double *restrict seen,
                                                      double share, size_t length)
{
    const double rest = 1 - share;
    for (size_t i = 0; i < length; i++) {
        const double weight = is_seen(seen[i]) ? 1 : 0, value = is_seen(seen[i]) ? seen[i] : 0;
        r->diagonal[0][i] += weight * (rest * rest);
        r->diagonal[1][i] += weight * (share * share);
        r->beside[i] += weight * (rest * share);
        r->right_side[0][i] += value * rest;
        r->right_side[1][i] += value * share;
    }
}

/* Leaves row j as: value[j] = solved - near * value[j + 1] - far * value[j + 2]. */
TA_TARGET static inline void TA_PATH(eliminate)(TA_PATH(rows) *restrict r, ta_curves out, int j,
                                                double lambda, size_t length, double *restrict solved,
                                                double *restrict near, double *restrict far)
{
    /* The middle days of the three second differences that have this one. */
    const double after = j + 2 < out.count ? out.days[j + 1] : INFINITY,
                 here = j >= 1 && j + 1 < out.count ? out.days[j] : INFINITY,
                 before = j >= 2 ? out.days[j - 1] : INFINITY,
                 previous = j >= 1 ? out.days[j - 1] : -INFINITY;
    for (size_t i = 0; i < length; i++) {
        const double last = r->last_day[i], loose = previous >= last ? 1 : 0;
        const double p = after < last ? lambda : 0, q = here < last ? lambda : 0,
                     s = before < last ? lambda : 0;
        const double inverse = 1 / (r->diagonal[0][i] + (p + 4 * q + s + loose));
        const double beside = r->beside[i] - 2 * (p + q), right_side = r->right_side[0][i];
        near[i] = beside * inverse;
        far[i] = p * inverse;
        solved[i] = right_side * inverse;
        r->diagonal[0][i] = r->diagonal[1][i] - near[i] * beside;
        r->right_side[0][i] = r->right_side[1][i] - near[i] * right_side;
        r->beside[i] = -near[i] * p;
        r->diagonal[1][i] = -far[i] * p;
        r->right_side[1][i] = -far[i] * right_side;
    }
}

TA_TARGET static inline void TA_PATH(substitute)(TA_PATH(rows) *restrict r, double day, size_t length,
                                                 const double *restrict near, const double *restrict far,
                                                 double *restrict values)
{
    for (size_t i = 0; i < length; i++) {
        const double next = r->right_side[0][i], first = r->first_day[i], last = r->last_day[i];
        const double value = values[i] - near[i] * next - far[i] * r->right_side[1][i];
        r->right_side[1][i] = next;
        r->right_side[0][i] = value;
        values[i] = ((day >= first) & (day <= last) & (first < last)) ? value : TA_NODATA;
    }
}

TA_TARGET static void TA_PATH(whittaker)(ta_curves seen, double lambda, size_t length, ta_curves out,
                                         ta_run_values *spare)
{
    TA_PATH(rows) r = {0};
    ta_run_values *near = spare, *far = spare + out.count;
    set_run(r.first_day, INFINITY, length);
    set_run(r.last_day, -INFINITY, length);
    for (int k = 0; k < seen.count; k++) {
        const double day = seen.days[k], *values = seen.values[k];
        for (size_t i = 0; i < length; i++) {
            const double first = r.first_day[i], last = r.last_day[i];
            r.first_day[i] = (is_seen(values[i]) & (day < first)) ? day : first;
            r.last_day[i] = is_seen(values[i]) ? day : last;
        }
    }
    for (int j = 0, k = 0; j < out.count; j++) {
        const double day = out.days[j], next = j + 1 < out.count ? out.days[j + 1] : INFINITY;
        for (; k < seen.count && seen.days[k] < next; k++)
            TA_PATH(add_observation)(&r, seen.values[k], (seen.days[k] - day) / (next - day), length);
        TA_PATH(eliminate)(&r, out, j, lambda, length, out.values[j], near[j], far[j]);
    }
    memset(r.right_side, 0, sizeof r.right_side);
    for (int j = out.count - 1; j >= 0; j--)
        TA_PATH(substitute)(&r, out.days[j], length, near[j], far[j], out.values[j]);
}

/* Seasons */

typedef struct {
    _Alignas(64) ta_run_values peak, peak_day, lowest, valid, level, start, end, area;
    ta_run_values is_open; /* the line has been at or above the level since the peak */
} TA_PATH(seasons);

TA_TARGET static inline void TA_PATH(find_peaks)(TA_PATH(seasons) *restrict s, const double *restrict values,
                                                 double day, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const double value = is_seen(values[i]) ? values[i] : TA_NODATA;
        const double peak = s->peak[i], peak_day = s->peak_day[i], lowest = s->lowest[i];
        s->valid[i] += value == value ? 1 : 0;
        s->peak_day[i] = value > peak ? day : peak_day;
        s->peak[i] = value > peak ? value : peak;
        s->lowest[i] = value < lowest ? value : lowest;
    }
}

/*
 * Follows the line from one day to the next. Before the peak, each value below the level starts afresh. The
 * steps are in separate loops because GCC doesn't vectorise so many choices in one.
 */
TA_TARGET static inline void TA_PATH(follow)(TA_PATH(seasons) *restrict s, const double *restrict early,
                                             const double *restrict late, double from, double to,
                                             size_t length)
{
    _Alignas(64) ta_run_values whole, crossing, part;
    for (size_t i = 0; i < length; i++) {
        const double a = early[i], b = late[i], level = s->level[i], area = (a + b) / 2 * (to - from);
        whole[i] = is_seen(area) ? area : TA_NODATA;
        const double day = from + (level - a) / (b - a) * (to - from) + 0 * whole[i];
        crossing[i] = day;
        part[i] = (level + (a < b ? b : a)) / 2 * (a < b ? to - day : day - from);
    }
    for (size_t i = 0; i < length; i++) {
        const bool rises = to <= s->peak_day[i];
        const bool restarts = rises & ((early[i] < s->level[i]) | (whole[i] != whole[i]));
        const double start = s->start[i], area = s->area[i], sum = area + whole[i], day = crossing[i],
                     own = part[i];
        s->start[i] = restarts ? day : start;
        s->area[i] = restarts ? own : rises ? sum : area;
    }
    for (size_t i = 0; i < length; i++) {
        const double open = s->is_open[i], end = s->end[i], day = crossing[i], own = part[i], all = whole[i];
        const double falling = to > s->peak_day[i] ? open : 0, above = late[i] >= s->level[i] ? 1 : 0;
        const double stays = all == all ? above : 0, added = stays != 0 ? all : own;
        s->end[i] = falling > stays ? day : end;
        s->area[i] += falling != 0 ? added : 0;
        s->is_open[i] = open - falling * (1 - stays);
    }
}

TA_TARGET static void TA_PATH(season)(ta_curves seen, double threshold, size_t length,
                                      ta_run_values *measures)
{
    TA_PATH(seasons) s = {0};
    set_run(s.peak, -INFINITY, length);
    set_run(s.lowest, INFINITY, length);
    set_run(s.start, TA_NODATA, length);
    set_run(s.end, TA_NODATA, length);
    set_run(s.is_open, 1, length);
    for (int k = 0; k < seen.count; k++)
        TA_PATH(find_peaks)(&s, seen.values[k], seen.days[k], length);
    for (size_t i = 0; i < length; i++)
        s.level[i] = s.lowest[i] + threshold * (s.peak[i] - s.lowest[i]);
    for (int k = 1; k < seen.count; k++)
        TA_PATH(follow)(&s, seen.values[k - 1], seen.values[k], seen.days[k - 1], seen.days[k], length);
    for (size_t i = 0; i < length; i++) {
        const bool is_enough = s.valid[i] >= 3, is_whole = is_enough & (s.start[i] <= s.end[i]);
        measures[TA_SEASON_START][i] = is_enough ? s.start[i] : TA_NODATA;
        measures[TA_SEASON_END][i] = is_enough ? s.end[i] : TA_NODATA;
        measures[TA_SEASON_PEAK_DATE][i] = is_enough ? s.peak_day[i] : TA_NODATA;
        measures[TA_SEASON_PEAK_VALUE][i] = is_enough ? s.peak[i] : TA_NODATA;
        measures[TA_SEASON_AMPLITUDE][i] = is_enough ? s.peak[i] - s.lowest[i] : TA_NODATA;
        measures[TA_SEASON_INTEGRAL][i] = is_whole ? s.area[i] : TA_NODATA;
    }
}

static const ta_curve_loops TA_PATH(loops) = {TA_PATH(fill), TA_PATH(savgol), TA_PATH(whittaker),
                                              TA_PATH(season)};

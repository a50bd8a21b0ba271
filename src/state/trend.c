#include "state/trend.h"


/* The bytes of the zone that earn the ring one sample. */
#define MESH_TREND_PER_SAMPLE 4096

#define MESH_TREND_MINUTE ((uint32_t) (MESH_MINUTE / MESH_TREND_STEP))

/* So that no period begins before step 1, even just after the machine did. */
#define MESH_TREND_ORIGIN (2 * MESH_TREND_SPAN)


size_t
mesh_trend_create(mesh_trend_t *trend, const mesh_meter_t *meter, char *memory,
                  size_t zone_size)
{
    size_t size;

    size = meter->counters.places * sizeof(mesh_trend_mark_t);

    trend->meter = meter;
    trend->marks = (mesh_trend_mark_t *) memory;
    trend->samples = (mesh_trend_sample_t *) (memory + size);
    trend->nsamples =
        (uint32_t) mesh_min(zone_size / MESH_TREND_PER_SAMPLE,
                            (size_t) (MESH_TREND_SPAN / MESH_TREND_STEP));

    return size + trend->nsamples * sizeof(mesh_trend_sample_t);
}


mesh_msec_t
mesh_trend_reach(const mesh_trend_t *trend)
{
    return trend->nsamples * MESH_TREND_STEP;
}


static uint32_t
mesh_trend_step(mesh_msec_t mono)
{
    return (uint32_t) ((mono + MESH_TREND_ORIGIN) / MESH_TREND_STEP);
}


/* MESH_TREND_COUNTS for a series that has no part in the trend. */

static mesh_trend_count_t
mesh_trend_count_of(mesh_series_key_t key)
{
    switch (key.kind) {

    case MESH_SERIES_CALLS:
        return MESH_TREND_CALLS;

    case MESH_SERIES_FAILURES:
        return MESH_TREND_FAILED;

    case MESH_SERIES_REFUSALS:
        if (key.observed) {
            return MESH_TREND_WOULD_REFUSE;
        }

        return key.code == MESH_REVIEW_PENDING ? MESH_TREND_WAITING
                                               : MESH_TREND_REFUSED;

    default:
        return MESH_TREND_COUNTS;
    }
}


static void
mesh_trend_add(mesh_trend_counts_t *totals, mesh_series_key_t key,
               const mesh_series_t *series)
{
    size_t                  i;
    const mesh_histogram_t *histogram;

    if (key.kind == MESH_SERIES_DURATIONS) {
        histogram = (const mesh_histogram_t *) series;

        for (i = 0; i < MESH_METER_BUCKETS; i++) {
            totals->of[MESH_TREND_DURATIONS + i] += histogram->buckets[i];
        }

        return;
    }

    i = mesh_trend_count_of(key);

    if (i != MESH_TREND_COUNTS) {
        totals->of[i] += series->value;
    }
}


static void
mesh_trend_add_table(mesh_trend_counts_t      *totals,
                     const mesh_meter_table_t *table)
{
    uint32_t             place;
    mesh_series_key_t    key;
    const mesh_series_t *series;

    for (place = 0; table->used != 0 && place < table->places; place++) {
        series = mesh_meter_read(table, place, &key);

        if (series != NULL) {
            mesh_trend_add(totals, key, series);
        }
    }
}


static mesh_trend_counts_t
mesh_trend_totals(const mesh_meter_t *meter)
{
    mesh_series_key_t   key = { 0 };
    mesh_trend_counts_t totals = { 0 };

    mesh_trend_add_table(&totals, &meter->counters);
    mesh_trend_add_table(&totals, &meter->histograms);

    for (key.kind = 0; key.kind < MESH_SERIES_KINDS; key.kind++) {
        mesh_trend_add(&totals, key, &meter->overflow[key.kind].series);
    }

    return totals;
}


/* Never lowers it, should a worker that stalled come back with an old total. */

static uint32_t
mesh_trend_raise(_Atomic uint64_t *sampled, uint64_t total)
{
    uint64_t before;

    for (before = *sampled; before < total; /* void */) {
        if (atomic_compare_exchange_weak(sampled, &before, total)) {
            return (uint32_t) (total - before);
        }
    }

    return 0;
}


static void
mesh_trend_keep(mesh_trend_t *trend, uint32_t step,
                const mesh_trend_counts_t *totals)
{
    size_t               i;
    mesh_trend_sample_t *sample;

    sample = &trend->samples[step % trend->nsamples];

    if (sample->step != step) {
        sample->step = 0;

        for (i = 0; i < MESH_TREND_COUNTS; i++) {
            sample->counts[i] = 0;
        }

        sample->step = step;
    }

    for (i = 0; i < MESH_TREND_COUNTS; i++) {
        sample->counts[i] +=
            mesh_trend_raise(&trend->sampled[i], totals->of[i]);
    }
}


/* The mark's counts for the minute of "step", and for the one before. */

static void
mesh_trend_minutes(const mesh_trend_mark_t *mark, uint32_t step,
                   uint32_t counts[2])
{
    int64_t passed;

    passed = (int64_t) (step / MESH_TREND_MINUTE)
             - (int64_t) (mark->step / MESH_TREND_MINUTE);

    counts[0] = passed <= 0 ? mark->in_minute : 0;
    counts[1] = passed <= 0   ? mark->in_minute_before
                : passed == 1 ? mark->in_minute
                              : 0;
}


/* How far a counter has risen past its mark; a reader's value may be older. */

static uint32_t
mesh_trend_unseen(const mesh_trend_mark_t *mark, uint64_t value)
{
    uint32_t rise;

    rise = (uint32_t) value - mark->seen;

    return rise <= INT32_MAX ? rise : 0;
}


static void
mesh_trend_mark_all(mesh_trend_t *trend, uint32_t step)
{
    uint32_t             place, rise, counts[2];
    mesh_series_key_t    key;
    mesh_trend_mark_t   *mark;
    const mesh_series_t *series;

    for (place = 0; place < trend->meter->counters.places; place++) {
        series = mesh_meter_read(&trend->meter->counters, place, &key);
        mark = &trend->marks[place];
        rise = series != NULL ? mesh_trend_unseen(mark, series->value) : 0;

        if (rise != 0) {
            mesh_trend_minutes(mark, step, counts);

            mark->step = step;
            mark->seen += rise;
            mark->in_minute = counts[0] + rise;
            mark->in_minute_before = counts[1];
        }
    }
}


void
mesh_trend_sample(mesh_trend_t *trend, mesh_msec_t mono)
{
    bool                quiet;
    size_t              i;
    uint32_t            step, closed;
    mesh_trend_counts_t totals;

    step = mesh_trend_step(mono);
    closed = trend->open;

    if (step <= closed
        || !atomic_compare_exchange_strong(&trend->open, &closed, step))
    {
        return;
    }

    closed = closed != 0 ? closed : step;
    totals = mesh_trend_totals(trend->meter);

    for (quiet = true, i = 0; i < MESH_TREND_COUNTS; i++) {
        quiet &= totals.of[i] == trend->sampled[i];
    }

    if (!quiet) {
        mesh_trend_keep(trend, closed, &totals);
        mesh_trend_mark_all(trend, closed);
    }
}


/* The step that the next sample will count for, as seen from "step". */

static uint32_t
mesh_trend_open(const mesh_trend_t *trend, uint32_t step)
{
    uint32_t open;

    open = trend->open;

    return open != 0 ? mesh_min(open, step) : step;
}


mesh_msec_t
mesh_trend_read(const mesh_trend_t *trend, mesh_msec_t mono, mesh_msec_t width,
                mesh_trend_counts_t *periods, size_t n)
{
    size_t                     i;
    uint32_t                   now, steps, first, step;
    uint64_t                   sampled;
    mesh_trend_counts_t        totals;
    const mesh_trend_sample_t *sample;

    now = mesh_trend_step(mono);
    steps = (uint32_t) (width / MESH_TREND_STEP);
    first = (now / steps + 1 - (uint32_t) n) * steps;

    for (step = first; step <= now; step++) {
        sample = &trend->samples[step % trend->nsamples];

        for (i = 0; sample->step == step && i < MESH_TREND_COUNTS; i++) {
            periods[(step - first) / steps].of[i] += sample->counts[i];
        }
    }

    step = mesh_trend_open(trend, now);
    totals = mesh_trend_totals(trend->meter);

    for (i = 0; step >= first && i < MESH_TREND_COUNTS; i++) {
        sampled = trend->sampled[i];

        periods[(step - first) / steps].of[i] +=
            totals.of[i] - mesh_min(sampled, totals.of[i]);
    }

    return mono + MESH_TREND_ORIGIN - first * MESH_TREND_STEP;
}


/* The minute before this one counts by how much of it is still that recent. */

mesh_trend_pace_t
mesh_trend_pace(const mesh_trend_t *trend, uint32_t place, uint64_t value,
                mesh_msec_t mono)
{
    uint32_t                 now, last, unseen, counts[2];
    uint64_t                 share;
    const mesh_trend_mark_t *mark;

    mark = &trend->marks[place];
    now = mesh_trend_step(mono);
    unseen = mesh_trend_unseen(mark, value);
    last = unseen != 0 ? mesh_trend_open(trend, now) : mark->step;

    mesh_trend_minutes(mark, now, counts);

    share = (uint64_t) (MESH_MINUTE - mono % MESH_MINUTE) * counts[1];

    return (mesh_trend_pace_t){
        .per_minute = (uint64_t) unseen + counts[0]
                      + (share + MESH_MINUTE / 2) / MESH_MINUTE,
        .age = mesh_max(mono + MESH_TREND_ORIGIN - last * MESH_TREND_STEP, 0),
    };
}


/* As Prometheus has it: evenly spread in a bucket, and the last is a point. */

double
mesh_trend_quantile(const mesh_trend_counts_t *counts, double quantile)
{
    size_t          i;
    double          rank, low;
    const uint64_t *buckets;

    buckets = &counts->of[MESH_TREND_DURATIONS];

    for (rank = 0, i = 0; i < MESH_METER_BUCKETS; i++) {
        rank += (double) buckets[i];
    }

    if (rank == 0) {
        return -1;
    }

    rank *= quantile;

    for (low = 0, i = 0; i < MESH_METER_BUCKETS - 1; i++) {
        if (rank <= (double) buckets[i]) {
            return low
                   + (mesh_meter_bounds[i] - low) * rank / (double) buckets[i];
        }

        rank -= (double) buckets[i];
        low = mesh_meter_bounds[i];
    }

    return low;
}

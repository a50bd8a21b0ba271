#include <stdlib.h>

#include "api/series.h"
#include "wire/prometheus.h"


#define MESH_SERIES_DURATION "mesh_call_duration_seconds"


typedef struct {
    uint64_t   key;
    mesh_str_t name;
} mesh_series_name_t;

typedef struct {
    mesh_series_name_t *names; /* in the order of their keys */
    size_t              nnames;
    bool                by_edge; /* refusals and failures keep their callers */
    mesh_buf_t          rows;
} mesh_series_list_t;


/* clang-format off */

static const mesh_family_t mesh_series_families[MESH_SERIES_KINDS] = {
    [MESH_SERIES_CALLS] = { "mesh_calls_total", "counter",
        "Calls, by edge and by whether they were admitted." },
    [MESH_SERIES_REFUSALS] = { "mesh_refusals_total", "counter",
        "Calls that were refused." },
    [MESH_SERIES_FAILURES] = { "mesh_failures_total", "counter",
        "Admitted calls that failed, by their last attempt." },
    [MESH_SERIES_RETRIES] = { "mesh_retries_total", "counter",
        "Further attempts, by how the one before had failed." },
    [MESH_SERIES_DEGRADATIONS] = { "mesh_degradations_total", "counter",
        "Calls that were handed to a fallback, by the reason." },
    [MESH_SERIES_TOKENS] = { "mesh_tokens_total", "counter",
        "Tokens that agents reported in their replies." },
    [MESH_SERIES_DURATIONS] = { MESH_SERIES_DURATION, "histogram",
        "The time from a call's admission to its end, with its retries." },
};

static const mesh_family_t mesh_series_halts = {
    "mesh_halts_total", "counter", "Sessions that were halted."
};

static const mesh_family_t mesh_series_escalations = {
    "mesh_escalations_total", "counter", "Escalations that were raised."
};


/* These are shown from zero on, so that an alert sees the first of each. */

static const bool mesh_series_causes[MESH_CODES] = {
    [MESH_CHAIN_CAP_EXCEEDED] = true,
    [MESH_CALL_LIMIT_EXCEEDED] = true,
    [MESH_TOKEN_BUDGET_EXCEEDED] = true,
    [MESH_PERSISTENT_ERROR] = true,
    [MESH_OPERATOR] = true,
};

static const bool mesh_series_reasons[MESH_CODES] = {
    [MESH_CALL_DEPTH_EXCEEDED] = true,
    [MESH_CHAIN_CAP_EXCEEDED] = true,
    [MESH_CALL_LIMIT_EXCEEDED] = true,
    [MESH_TOKEN_BUDGET_EXCEEDED] = true,
    [MESH_CIRCUIT_OPEN] = true,
    [MESH_AGENT_UNHEALTHY] = true,
    [MESH_YIELD_CONTRACT_FAILURE] = true,
    [MESH_PERSISTENT_ERROR] = true,
    [MESH_RETRIES_EXHAUSTED] = true,
    [MESH_DEAD_LETTER] = true,
    [MESH_DEAD_LETTERS_GROWING] = true,
    [MESH_DEAD_LETTERS_FULL] = true,
    [MESH_AGENT_FAILING] = true,
    [MESH_AGENT_SLOW] = true,
};

/* clang-format on */


mesh_str_t
mesh_series_mode(bool observed)
{
    return observed ? mesh_str("observe") : mesh_str("enforce");
}


static int
mesh_series_compare_names(const void *one, const void *other)
{
    const mesh_series_name_t *a = one, *b = other;

    return (a->key > b->key) - (a->key < b->key);
}


static int
mesh_series_compare_rows(const void *one, const void *other)
{
    int                      order;
    const mesh_series_row_t *a = one, *b = other;

    order = a->key.kind - b->key.kind;
    order = order ? order : strcmp(a->agent.data, b->agent.data);
    order = order ? order : strcmp(a->caller.data, b->caller.data);
    order = order ? order : a->key.code - b->key.code;

    return order ? order : a->key.observed - b->key.observed;
}


/* The first name is the empty one, of key 0. */

static bool
mesh_series_index(mesh_series_list_t *list, mesh_admin_t *admin)
{
    size_t              i;
    const mesh_agent_t *agent;

    list->nnames = admin->policy->nagents + 1;
    list->names = mesh_arena_array(&admin->arena, list->nnames,
                                   sizeof(mesh_series_name_t));
    if (list->names == NULL) {
        return false;
    }

    list->names[0].name = mesh_str("");

    for (i = 1; i < list->nnames; i++) {
        agent = &admin->policy->agents[i - 1];
        list->names[i] = (mesh_series_name_t){ agent->key, agent->name };
    }

    qsort(list->names, list->nnames, sizeof(mesh_series_name_t),
          mesh_series_compare_names);

    return true;
}


static bool
mesh_series_name(const mesh_series_list_t *list, uint64_t key, mesh_str_t *name)
{
    const mesh_series_name_t *found, wanted = { .key = key };

    found = bsearch(&wanted, list->names, list->nnames, sizeof(wanted),
                    mesh_series_compare_names);

    if (found != NULL) {
        *name = found->name;
    }

    return found != NULL;
}


/* It passes over the series of agents that a reload has retired. */

static void
mesh_series_gather(mesh_series_list_t *list, const mesh_meter_table_t *table)
{
    mesh_series_row_t row;

    for (row.place = 0; row.place < table->places; row.place++) {
        row.series = mesh_meter_read(table, row.place, &row.key);
        if (row.series == NULL) {
            continue;
        }

        if (!list->by_edge && row.key.kind != MESH_SERIES_CALLS) {
            row.key.caller = 0;
        }

        if (mesh_series_name(list, row.key.agent, &row.agent)
            && mesh_series_name(list, row.key.caller, &row.caller))
        {
            mesh_buf_add(&list->rows, &row, sizeof(row));
        }
    }
}


static size_t
mesh_series_sort(mesh_buf_t *rows, int (*compare)(const void *, const void *))
{
    size_t n;

    n = rows->len / sizeof(mesh_series_row_t);

    if (n != 0) {
        qsort(rows->data, n, sizeof(mesh_series_row_t), compare);
    }

    return n;
}


size_t
mesh_series_counters(mesh_admin_t *admin,
                     int (*compare)(const void *, const void *),
                     mesh_buf_t *rows)
{
    mesh_series_list_t list = { .by_edge = true };

    if (mesh_series_index(&list, admin)) {
        mesh_series_gather(&list, &admin->live.meter->counters);

    } else {
        list.rows.failed = true;
    }

    *rows = list.rows;

    return mesh_series_sort(rows, compare);
}


/* The count is the buckets' own sum, as calls may end while they are read. */

static void
mesh_series_histogram(mesh_buf_t *out, const mesh_histogram_t *histogram,
                      const mesh_label_t *labels, mesh_label_t *bound)
{
    char       text[16];
    size_t     i;
    uint32_t   msec;
    uint64_t   count;
    mesh_buf_t le;

    for (i = 0, count = 0; i < MESH_METER_BUCKETS; i++) {
        count += histogram->buckets[i];
        msec = mesh_meter_bounds[i];
        le = mesh_buf_fixed(text, sizeof(text));

        if (msec == UINT32_MAX) {
            mesh_buf_add_text(&le, "+Inf");

        } else {
            mesh_buf_printf(&le, "%g", msec / (double) MESH_SECOND);
        }

        bound->value = mesh_buf_str(&le);
        mesh_prometheus_sample(out, MESH_SERIES_DURATION "_bucket", labels,
                               count);
    }

    bound->value = mesh_str("");

    mesh_prometheus_seconds(out, MESH_SERIES_DURATION "_sum", labels,
                            histogram->series.value);
    mesh_prometheus_sample(out, MESH_SERIES_DURATION "_count", labels, count);
}


/*
 * "bound" is the last of the labels, and is left for a histogram to set.  A
 * counter has "more" added to it.
 */

static void
mesh_series_sample(mesh_buf_t *out, unsigned kind, const mesh_series_t *series,
                   uint64_t more, const mesh_label_t *labels,
                   mesh_label_t *bound)
{
    if (kind == MESH_SERIES_DURATIONS) {
        mesh_series_histogram(out, (const mesh_histogram_t *) series, labels,
                              bound);
        return;
    }

    mesh_prometheus_sample(out, mesh_series_families[kind].name, labels,
                           series->value + more);
}


static void
mesh_series_row(mesh_buf_t *out, const mesh_series_row_t *row, uint64_t more)
{
    bool calls = row->key.kind == MESH_SERIES_CALLS;

    mesh_label_t labels[] = {
        { "caller", row->caller },
        { "agent", row->agent },
        { calls ? "decision" : "code",
          calls ? mesh_event_decision_name(row->key.code)
                : mesh_code_info(row->key.code)->name },
        { "mode", mesh_series_mode(row->key.observed) },
        { .name = "le" },
        { .name = NULL },
    };

    mesh_series_sample(out, row->key.kind, row->series, more, labels,
                       &labels[mesh_countof(labels) - 2]);
}


static void
mesh_series_overflow(mesh_buf_t *out, const mesh_meter_t *meter, unsigned kind)
{
    const mesh_meter_table_t *table;

    mesh_label_t labels[] = {
        { "overflow", MESH_STR("true") },
        { .name = "le" },
        { .name = NULL },
    };

    table =
        kind == MESH_SERIES_DURATIONS ? &meter->histograms : &meter->counters;

    if (table->used == table->limit) {
        mesh_series_sample(out, kind, &meter->overflow[kind].series, 0, labels,
                           &labels[1]);
    }
}


static void
mesh_series_tables(mesh_buf_t *out, const mesh_meter_t *meter, mesh_buf_t *list)
{
    size_t             i, n;
    unsigned           kind;
    uint64_t           more;
    mesh_series_row_t *rows, *row;

    rows = (mesh_series_row_t *) list->data;
    n = mesh_series_sort(list, mesh_series_compare_rows);

    for (i = 0, kind = MESH_SERIES_CALLS; kind < MESH_SERIES_KINDS; kind++) {
        mesh_prometheus_family(out, &mesh_series_families[kind]);

        while (i < n && rows[i].key.kind == kind) {
            row = &rows[i++];

            /* series that differed only in their callers are one metric */

            for (more = 0;
                 i < n && mesh_series_compare_rows(row, &rows[i]) == 0; i++) {
                more += rows[i].series->value;
            }

            mesh_series_row(out, row, more);
        }

        mesh_series_overflow(out, meter, kind);
    }
}


static void
mesh_series_by_code(mesh_buf_t *out, const char *name, mesh_label_t *labels,
                    const _Atomic uint64_t *counts, const bool *always)
{
    unsigned code;

    for (code = 0; code < MESH_CODES; code++) {
        if (counts[code] != 0 || (always != NULL && always[code])) {
            labels[0].value = mesh_code_info(code)->name;
            mesh_prometheus_sample(out, name, labels, counts[code]);
        }
    }
}


static void
mesh_series_alarms(mesh_buf_t *out, const mesh_meter_t *meter)
{
    mesh_label_t reason[] = { { .name = "reason" }, { .name = NULL } };

    mesh_label_t cause[] = {
        { .name = "cause" },
        { "mode", mesh_series_mode(false) },
        { .name = NULL },
    };

    mesh_prometheus_family(out, &mesh_series_halts);
    mesh_series_by_code(out, mesh_series_halts.name, cause, meter->halts[0],
                        mesh_series_causes);

    cause[1].value = mesh_series_mode(true);
    mesh_series_by_code(out, mesh_series_halts.name, cause, meter->halts[1],
                        NULL);

    mesh_prometheus_family(out, &mesh_series_escalations);
    mesh_series_by_code(out, mesh_series_escalations.name, reason,
                        meter->escalations, mesh_series_reasons);
}


bool
mesh_series_write(mesh_admin_t *admin, const mesh_meter_t *meter)
{
    bool               whole;
    mesh_series_list_t list = { 0 };

    if (!mesh_series_index(&list, admin)) {
        return false;
    }

    mesh_series_gather(&list, &meter->counters);
    mesh_series_gather(&list, &meter->histograms);

    whole = !list.rows.failed;

    if (whole) {
        mesh_series_tables(&admin->reply, meter, &list.rows);
        mesh_series_alarms(&admin->reply, meter);
    }

    mesh_buf_free(&list.rows);

    return whole;
}

#include "policy/fallback.h"
#include "policy/recovery.h"
#include "policy/shape.h"
#include "policy/value.h"


#define MESH_RECOVERY_RETRIES      3
#define MESH_RECOVERY_BACKOFF_BASE 200
#define MESH_RECOVERY_BACKOFF_MAX  (10 * MESH_SECOND)
#define MESH_RECOVERY_KEY_TTL      MESH_DAY
#define MESH_RECOVERY_ALERT        10

#define MESH_RECOVERY_FIRST_STATUS 400
#define MESH_RECOVERY_LAST_STATUS  599


void
mesh_recovery_preset(mesh_file_draft_t *file)
{
    file->intervenes = true;
    file->max_retries.value = MESH_RECOVERY_RETRIES;
    file->backoff_base.value = MESH_RECOVERY_BACKOFF_BASE;
    file->backoff_max.value = MESH_RECOVERY_BACKOFF_MAX;
    file->idempotency_ttl.value = MESH_RECOVERY_KEY_TTL;
    file->dead_letters = true;
    file->dead_letter_alert.value = MESH_RECOVERY_ALERT;
}


void
mesh_recovery_read_statuses(mesh_load_t *ld, const mesh_pair_t *pair,
                            void *field)
{
    bool             seen[MESH_RECOVERY_LAST_STATUS + 1] = { false };
    size_t           i, n;
    uint16_t        *statuses;
    mesh_pair_t      item;
    mesh_count_t     status;
    mesh_recovery_t *recovery;

    n = mesh_value_items(pair);

    statuses = mesh_load_alloc(ld, n, sizeof(uint16_t));
    if (statuses == NULL) {
        return;
    }

    recovery = &(*(mesh_agent_t **) field)->recovery;
    recovery->persistent = statuses;

    for (i = 0; i < n; i++) {
        item = mesh_value_item(pair, i);

        if (mesh_value_whole(ld, &item, MESH_RECOVERY_FIRST_STATUS,
                             MESH_RECOVERY_LAST_STATUS,
                             "a list of HTTP statuses from 400 to 599", &status)
            && !seen[status.value])
        {
            seen[status.value] = true;
            statuses[recovery->npersistent++] = (uint16_t) status.value;
        }
    }
}


static bool
mesh_recovery_may_retry(const mesh_file_draft_t *file)
{
    return file->escalates && file->intervenes;
}


static void
mesh_recovery_link_retries(mesh_load_t *ld)
{
    mesh_count_t             most;
    mesh_retries_t          *retries;
    const mesh_file_draft_t *file;

    file = &ld->file;
    retries = &ld->policy->retries;

    most = mesh_load_lower(ld, "max_retries", file->max_retries,
                           file->retry_attempts);
    most = mesh_load_first(ld, "max_retries", most, file->auto_retries);
    most = mesh_load_lower(ld, "max_retries", most, file->mesh_retries);

    retries->max_retries = mesh_recovery_may_retry(file) ? most.value : 0;

    if (file->backoff_base.node != NULL
        && file->backoff_base.value > file->backoff_max.value)
    {
        mesh_notes_warn(&ld->notes, file->backoff_base.node->mark,
                        "this \"base\" is above \"max\"%s, which no wait "
                        "exceeds; lower one or raise the other",
                        file->backoff_max.node ? "" : " (10s by default)");
    }

    retries->backoff_max = file->backoff_max.value;
    retries->backoff_base =
        mesh_min(file->backoff_base.value, retries->backoff_max);

    retries->idempotency_ttl = file->idempotency_ttl.value;
    retries->dead_letter_alert = file->dead_letter_alert.value != 0
                                     ? file->dead_letter_alert.value
                                     : MESH_UNLIMITED;
}


static mesh_msec_t
mesh_recovery_timeout(mesh_load_t *ld)
{
    const mesh_span_t *own, *other;

    own = &ld->file.call_timeout;
    other = &ld->file.default_timeout;

    if (own->node && other->node && own->value != other->value) {
        mesh_notes_warn(&ld->notes, other->node->mark,
                        "this timeout is ignored, as \"call_timeout\" on line "
                        "%u has another value; keep only one",
                        own->node->mark.line);
    }

    return own->node != NULL ? own->value : other->value;
}


static void
mesh_recovery_link_contract(mesh_load_t *ld, const mesh_agent_draft_t *draft)
{
    mesh_recovery_t *recovery;

    if (!draft->enforce_yields.value) {
        if (draft->reasks.value != 0) {
            mesh_notes_warn(&ld->notes, draft->reasks.node->mark,
                            "\"enforce_yields_retry\" is ignored, as no reply "
                            "is checked; add \"enforce_yields: true\"");
        }

        return;
    }

    if (draft->yields.value == NULL) {
        mesh_notes_warn(&ld->notes, draft->enforce_yields.node->mark,
                        "\"enforce_yields\" is ignored, as there is nothing to "
                        "check; list the reply's fields under \"yields\"");
        return;
    }

    recovery = &draft->agent->recovery;
    recovery->contract = mesh_shape_compile(ld, &draft->yields);

    if (mesh_recovery_may_retry(&ld->file)) {
        recovery->reasks = draft->reasks.value;
    }
}


void
mesh_recovery_link(mesh_load_t *ld)
{
    size_t                    i;
    mesh_msec_t               timeout;
    mesh_recovery_t          *recovery;
    const mesh_agent_draft_t *draft;

    mesh_recovery_link_retries(ld);
    timeout = mesh_recovery_timeout(ld);

    for (i = 0; i < ld->policy->nagents; i++) {
        draft = &ld->agents[i];
        recovery = &draft->agent->recovery;

        recovery->idempotent = draft->idempotent;
        recovery->counts_tool_errors = draft->counts_tool_errors;
        recovery->dead_letters = draft->dead_letters.node != NULL
                                     ? draft->dead_letters.value
                                     : ld->file.dead_letters;
        recovery->call_timeout = draft->call_timeout.node != NULL
                                     ? draft->call_timeout.value
                                     : timeout;

        mesh_recovery_link_contract(ld, draft);
        mesh_fallback_link(ld, draft);
    }
}

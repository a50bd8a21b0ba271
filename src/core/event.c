#include "core/event.h"


#define MESH_EVENT_FIELD_HEAD   2 /* a tag and a length */
#define MESH_EVENT_FIRST_NUMBER 0x80

#define mesh_event_field(type, event, offset)                                  \
    ((type *) ((char *) (event) + (offset)))


/* clang-format off */

static const struct {
    mesh_str_t      name;
    mesh_decision_t decision;
} mesh_event_types[MESH_EVENT_TYPES + 1] = {
    { MESH_STR("mesh.call.admitted"),           MESH_DECISION_CONTINUE },
    { MESH_STR("mesh.call.refused"),            MESH_DECISION_REFUSE },
    { MESH_STR("mesh.call.completed"),          MESH_DECISION_NONE },
    { MESH_STR("mesh.call.failed"),             MESH_DECISION_NONE },
    { MESH_STR("session.halted"),               MESH_DECISION_HALT },
    { MESH_STR("session.resumed"),              MESH_DECISION_CONTINUE },
    { MESH_STR("breaker.opened"),               MESH_DECISION_NONE },
    { MESH_STR("breaker.closed"),               MESH_DECISION_NONE },
    { MESH_STR("manager.escalated"),            MESH_DECISION_ESCALATE },
    { MESH_STR("manager.escalation.grouped"),   MESH_DECISION_NONE },
    { MESH_STR("manager.escalation.delivered"), MESH_DECISION_NONE },
    { MESH_STR("manager.escalation.delayed"),   MESH_DECISION_NONE },
    { MESH_STR("manager.escalation.abandoned"), MESH_DECISION_NONE },
    { MESH_STR("admin.session.halt"),           MESH_DECISION_NONE },
    { MESH_STR("admin.session.resume"),         MESH_DECISION_NONE },
    { MESH_STR("admin.breaker.open"),           MESH_DECISION_NONE },
    { MESH_STR("admin.breaker.reset"),          MESH_DECISION_NONE },
    { MESH_STR("store.gap"),                    MESH_DECISION_NONE },
    { MESH_STR("manager.retry"),                MESH_DECISION_RETRY },
    { MESH_STR("manager.degradation"),          MESH_DECISION_DEGRADE },
    { MESH_STR("deadletter.created"),           MESH_DECISION_NONE },
    { MESH_STR("deadletter.dropped"),           MESH_DECISION_NONE },
    { MESH_STR("deadletter.replayed"),          MESH_DECISION_NONE },
    { MESH_STR("deadletter.reopened"),          MESH_DECISION_NONE },
    { MESH_STR("admin.deadletter.replay"),      MESH_DECISION_NONE },
    { MESH_STR("admin.deadletter.discard"),     MESH_DECISION_NONE },
    { MESH_STR("admin.agent.rerun"),            MESH_DECISION_NONE },
    { MESH_STR("healing.unhealthy"),            MESH_DECISION_NONE },
    { MESH_STR("healing.recovered"),            MESH_DECISION_NONE },
    { MESH_STR("healing.triggered"),            MESH_DECISION_NONE },
    { MESH_STR("healing.action.taken"),         MESH_DECISION_NONE },
    { MESH_STR("healing.completed"),            MESH_DECISION_NONE },
    { MESH_STR("store.keys.forgotten"),         MESH_DECISION_NONE },
    { MESH_STR("session.created"),              MESH_DECISION_NONE },
    { MESH_STR("human.input.requested"),        MESH_DECISION_PAUSE },
    { MESH_STR("human.input.received"),         MESH_DECISION_NONE },
    { MESH_STR("human.input.timeout"),          MESH_DECISION_NONE },
    { MESH_STR("human.input.dropped"),          MESH_DECISION_NONE },
    { MESH_STR("human.call.delivered"),         MESH_DECISION_NONE },
    { MESH_STR("human.call.undelivered"),       MESH_DECISION_NONE },
    { MESH_STR("workflow.started"),             MESH_DECISION_NONE },
    { MESH_STR("workflow.complete"),            MESH_DECISION_NONE },
    { MESH_STR("workflow.paused"),              MESH_DECISION_NONE },
    { MESH_STR("workflow.resumed"),             MESH_DECISION_NONE },
    { MESH_STR("workflow.joined"),              MESH_DECISION_NONE },
    { MESH_STR("manager.chain.incomplete"),     MESH_DECISION_NONE },
    { MESH_STR("admin.session.rollback"),       MESH_DECISION_NONE },
    { MESH_STR("workflow.rollback.started"),    MESH_DECISION_NONE },
    { MESH_STR("workflow.rollback.complete"),   MESH_DECISION_NONE },
    { MESH_STR("workflow.step.compensated"),    MESH_DECISION_NONE },
    { MESH_STR("workflow.step.uncompensated"),  MESH_DECISION_NONE },
    { MESH_STR("manager.route.dropped"),        MESH_DECISION_NONE },
    { MESH_STR("manager.route.restored"),       MESH_DECISION_NONE },
    { MESH_STR("manager.advice.taken"),         MESH_DECISION_NONE },
    { MESH_STR("manager.advice.ignored"),       MESH_DECISION_NONE },
    { MESH_STR("manager.advice.failed"),        MESH_DECISION_NONE },
    { MESH_STR("admin.routes.reset"),           MESH_DECISION_NONE },
    { MESH_STR("cluster.lost"),                 MESH_DECISION_NONE },
    { MESH_STR("cluster.joined"),               MESH_DECISION_NONE },
    { MESH_STR("cluster.restored"),             MESH_DECISION_NONE },
    { MESH_STR("unknown"),                      MESH_DECISION_NONE },
};


static const mesh_str_t mesh_event_decisions[MESH_DECISIONS + 1] = {
    MESH_STR(""),
    MESH_STR("continue"),
    MESH_STR("refuse"),
    MESH_STR("halt"),
    MESH_STR("escalate"),
    MESH_STR("retry"),
    MESH_STR("degrade"),
    MESH_STR("pause"),
    MESH_STR("unknown"),
};


/* A field's place in its table is its tag: add only at the ends. */

static const size_t mesh_event_texts[] = {
    offsetof(mesh_event_t, session),
    offsetof(mesh_event_t, correlation),
    offsetof(mesh_event_t, caller),
    offsetof(mesh_event_t, agent),
    offsetof(mesh_event_t, rule),
    offsetof(mesh_event_t, actor),
    offsetof(mesh_event_t, detail),
    offsetof(mesh_event_t, key),
    offsetof(mesh_event_t, home),
};

static const size_t mesh_event_numbers[] = {
    offsetof(mesh_event_t, limit),
    offsetof(mesh_event_t, count),
    offsetof(mesh_event_t, attempts),
    offsetof(mesh_event_t, letter),
    offsetof(mesh_event_t, tokens),
    offsetof(mesh_event_t, item),
    offsetof(mesh_event_t, run),
};


_Static_assert(sizeof(mesh_event_head_t) == 40, "stores keep this layout");

_Static_assert(sizeof(mesh_event_head_t)
               + mesh_countof(mesh_event_texts)
                 * (MESH_EVENT_FIELD_HEAD + MESH_EVENT_TEXT_MAX)
               + mesh_countof(mesh_event_numbers)
                 * (MESH_EVENT_FIELD_HEAD + sizeof(uint32_t))
               <= MESH_EVENT_MAX, "the largest event fits");

/* clang-format on */


mesh_event_t *
mesh_event_add(mesh_events_t *events, mesh_event_type_t type,
               const mesh_event_t *like)
{
    mesh_event_t *event;

    if (events->n == MESH_STEP_EVENTS) {
        __builtin_trap();
    }

    event = &events->items[events->n++];

    *event = *like;
    event->head.type = (uint8_t) type;
    event->head.decision = (uint8_t) mesh_event_types[type].decision;

    return event;
}


mesh_event_t
mesh_event_subject(const mesh_event_t *about)
{
    return (mesh_event_t){
        .head = { .depth = about->head.depth,
                  .call = about->head.call,
                  .parent = about->head.parent },
        .session = about->session,
        .correlation = about->correlation,
        .caller = about->caller,
        .agent = about->agent,
        .run = about->run,
    };
}


bool
mesh_event_any(const mesh_events_t *events, mesh_event_type_t type)
{
    size_t i;

    for (i = 0; i < events->n; i++) {
        if (events->items[i].head.type == type) {
            return true;
        }
    }

    return false;
}


mesh_str_t
mesh_event_type_name(unsigned type)
{
    return mesh_event_types[mesh_min(type, MESH_EVENT_TYPES)].name;
}


mesh_str_t
mesh_event_decision_name(unsigned decision)
{
    return mesh_event_decisions[mesh_min(decision, MESH_DECISIONS)];
}


static inline mesh_str_t
mesh_event_text(const mesh_event_t *event, size_t tag)
{
    mesh_str_t text;

    text = *mesh_event_field(const mesh_str_t, event, mesh_event_texts[tag]);

    return text.len <= MESH_EVENT_TEXT_MAX
               ? text
               : mesh_str_clip(text, MESH_EVENT_TEXT_MAX);
}


/* Every call packs three events, so these loops are unrolled. */

size_t
mesh_event_size(const mesh_event_t *event)
{
    size_t i, len, size;

    size = sizeof(mesh_event_head_t);

#pragma GCC unroll 16
    for (i = 0; i < mesh_countof(mesh_event_texts); i++) {
        len = mesh_event_text(event, i).len;
        size += len ? MESH_EVENT_FIELD_HEAD + len : 0;
    }

#pragma GCC unroll 16
    for (i = 0; i < mesh_countof(mesh_event_numbers); i++) {
        if (*mesh_event_field(const uint32_t, event, mesh_event_numbers[i])) {
            size += MESH_EVENT_FIELD_HEAD + sizeof(uint32_t);
        }
    }

    return size;
}


static inline char *
mesh_event_pack_field(char *p, size_t tag, const void *data, size_t len)
{
    *p++ = (char) tag;
    *p++ = (char) len;

    return mempcpy(p, data, len);
}


size_t
mesh_event_pack(const mesh_event_t *event, char *out)
{
    char             *p;
    size_t            i;
    uint32_t          number;
    mesh_str_t        text;
    mesh_event_head_t head;

    p = out + sizeof(head);

#pragma GCC unroll 16
    for (i = 0; i < mesh_countof(mesh_event_texts); i++) {
        text = mesh_event_text(event, i);

        if (text.len) {
            p = mesh_event_pack_field(p, i, text.data, text.len);
        }
    }

#pragma GCC unroll 16
    for (i = 0; i < mesh_countof(mesh_event_numbers); i++) {
        number =
            *mesh_event_field(const uint32_t, event, mesh_event_numbers[i]);

        if (number) {
            p = mesh_event_pack_field(p, MESH_EVENT_FIRST_NUMBER + i, &number,
                                      sizeof(number));
        }
    }

    head = event->head;
    head.size = (uint16_t) (p - out);
    memcpy(out, &head, sizeof(head));

    return head.size;
}


static inline void
mesh_event_unpack_field(mesh_event_t *event, size_t tag, mesh_str_t value)
{
    if (tag < mesh_countof(mesh_event_texts)) {
        *mesh_event_field(mesh_str_t, event, mesh_event_texts[tag]) = value;
        return;
    }

    tag -= MESH_EVENT_FIRST_NUMBER;

    if (tag < mesh_countof(mesh_event_numbers) && value.len == sizeof(uint32_t))
    {
        memcpy(mesh_event_field(uint32_t, event, mesh_event_numbers[tag]),
               value.data, sizeof(uint32_t));
    }
}


bool
mesh_event_unpack(mesh_str_t *packed, mesh_event_t *event)
{
    static const mesh_event_t empty;

    size_t      len;
    const char *p, *end;

    if (packed->len < sizeof(event->head)) {
        return false;
    }

    *event = empty;
    memcpy(&event->head, packed->data, sizeof(event->head));
    mesh_time_bound(&event->head.time);

    if (event->head.size < sizeof(event->head)
        || event->head.size > mesh_min(packed->len, MESH_EVENT_MAX))
    {
        return false;
    }

    p = packed->data + sizeof(event->head);
    end = packed->data + event->head.size;

    while (end - p >= MESH_EVENT_FIELD_HEAD) {
        len = (uint8_t) p[1];

        if (len > (size_t) (end - p) - MESH_EVENT_FIELD_HEAD) {
            return false;
        }

        mesh_event_unpack_field(event, (uint8_t) p[0],
                                (mesh_str_t){ len, p + MESH_EVENT_FIELD_HEAD });

        p += MESH_EVENT_FIELD_HEAD + len;
    }

    packed->data = end;
    packed->len -= event->head.size;

    return p == end;
}

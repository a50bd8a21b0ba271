#include "flow/dossier.h"


#define MESH_DOSSIER_ABOUT 0xff /* the tag of the packed event */
#define MESH_DOSSIER_LONG  0xff /* a length of 32 bits follows */

/* clang-format off */

#define mesh_dossier_value(field)                                              \
    { offsetof(mesh_dossier_t, field),                                         \
      sizeof(((mesh_dossier_t *) NULL)->field), 0 }

#define mesh_dossier_text(field, most)                                         \
    { offsetof(mesh_dossier_t, field), 0, most }

/* clang-format on */


/* A field's place here is its tag: add only at the end. */

static const struct {
    size_t offset;
    size_t size; /* 0 for a text */
    size_t most; /* a longer text is cut */
} mesh_dossier_fields[] = {
    mesh_dossier_value(item.kind),
    mesh_dossier_value(item.state),
    mesh_dossier_value(item.priority),
    mesh_dossier_value(item.tier),
    mesh_dossier_value(item.missed),
    mesh_dossier_value(item.deadline),
    mesh_dossier_value(item.origin.generation),
    mesh_dossier_value(item.origin.creator),
    mesh_dossier_value(item.origin.hop),
    mesh_dossier_value(item.origin.ordered),
    mesh_dossier_value(item.origin.warranted),
    mesh_dossier_value(item.origin.dialect),
    mesh_dossier_value(item.request),
    mesh_dossier_text(item.why, MESH_ITEM_MESSAGE_MAX),
    mesh_dossier_text(item.skill, MESH_EVENT_TEXT_MAX),
    mesh_dossier_text(item.assignee, MESH_EVENT_TEXT_MAX),
    mesh_dossier_text(item.entry_point, MESH_EVENT_TEXT_MAX),
    mesh_dossier_text(item.chain, UINT32_MAX),
    mesh_dossier_value(item.previous),
    mesh_dossier_value(item.next),
    mesh_dossier_value(item.answer.time),
    mesh_dossier_text(item.answer.actor, MESH_EVENT_TEXT_MAX),
    mesh_dossier_text(item.answer.decision, UINT32_MAX),
    mesh_dossier_text(item.answer.message, MESH_ITEM_MESSAGE_MAX),
    mesh_dossier_text(item.answer.data, UINT32_MAX),
    mesh_dossier_text(item.answer.correction, UINT32_MAX),
    mesh_dossier_value(item.answer.hops),
    mesh_dossier_value(item.answer.calls),
    mesh_dossier_value(item.answer.tokens),
    mesh_dossier_text(item.response, UINT32_MAX),
    mesh_dossier_value(item.use),
    mesh_dossier_value(item.status),
    mesh_dossier_value(item.code),
    mesh_dossier_value(call),
    mesh_dossier_value(weight),
    mesh_dossier_value(excess),
    mesh_dossier_value(seconded),
    mesh_dossier_value(halts),
    mesh_dossier_value(resumes),
    mesh_dossier_value(steward),
    mesh_dossier_value(act_due),
    mesh_dossier_value(expiry),
    mesh_dossier_value(use_due),
    mesh_dossier_value(claimant),
    mesh_dossier_value(claim),
    mesh_dossier_value(key),
    mesh_dossier_value(idempotent),
    mesh_dossier_value(resting),
    mesh_dossier_value(courier),
    mesh_dossier_value(tries),
    mesh_dossier_value(owed),
    mesh_dossier_value(stalls),
    mesh_dossier_text(item.operation, MESH_ITEM_MESSAGE_MAX),
    mesh_dossier_value(item.rootless),
};


_Static_assert(sizeof(mesh_holder_t) == 16, "stores keep this layout");


static void
mesh_dossier_put(mesh_buf_t *out, size_t tag, mesh_str_t value)
{
    uint8_t  head[2];
    uint32_t len;

    len = (uint32_t) value.len;

    head[0] = (uint8_t) tag;
    head[1] = (uint8_t) mesh_min(len, MESH_DOSSIER_LONG);

    mesh_buf_add(out, head, sizeof(head));

    if (head[1] == MESH_DOSSIER_LONG) {
        mesh_buf_add(out, &len, sizeof(len));
    }

    mesh_buf_add_str(out, value);
}


/* Empty if it is not set. */

static mesh_str_t
mesh_dossier_field(const mesh_dossier_t *dossier, size_t tag)
{
    static const char zeroes[MESH_LIKENESS_LEN];

    mesh_str_t value;

    value.len = mesh_dossier_fields[tag].size;
    value.data = (const char *) dossier + mesh_dossier_fields[tag].offset;

    if (value.len == 0) {
        memcpy(&value, value.data, sizeof(value));
        return mesh_str_clip(value, mesh_dossier_fields[tag].most);
    }

    return value.len <= sizeof(zeroes)
                   && memcmp(value.data, zeroes, value.len) == 0
               ? mesh_str("")
               : value;
}


void
mesh_dossier_pack(const mesh_dossier_t *dossier, mesh_buf_t *out)
{
    char       about[MESH_EVENT_MAX];
    size_t     tag;
    mesh_str_t value;

    value = (mesh_str_t){ mesh_event_pack(&dossier->item.about, about), about };

    mesh_dossier_put(out, MESH_DOSSIER_ABOUT, value);

    for (tag = 0; tag < mesh_countof(mesh_dossier_fields); tag++) {
        value = mesh_dossier_field(dossier, tag);

        if (value.len != 0) {
            mesh_dossier_put(out, tag, value);
        }
    }
}


static bool
mesh_dossier_take(mesh_str_t *rest, size_t len, mesh_str_t *taken)
{
    if (len > rest->len) {
        return false;
    }

    *taken = (mesh_str_t){ len, rest->data };
    *rest = (mesh_str_t){ rest->len - len, rest->data + len };

    return true;
}


static bool
mesh_dossier_read(mesh_str_t *rest, mesh_dossier_t *dossier)
{
    char      *field;
    uint8_t    tag;
    uint32_t   len;
    mesh_str_t value;

    if (!mesh_dossier_take(rest, 2, &value)) {
        return false;
    }

    tag = (uint8_t) value.data[0];
    len = (uint8_t) value.data[1];

    if (len == MESH_DOSSIER_LONG) {
        if (!mesh_dossier_take(rest, sizeof(len), &value)) {
            return false;
        }

        memcpy(&len, value.data, sizeof(len));
    }

    if (!mesh_dossier_take(rest, len, &value)) {
        return false;
    }

    if (tag >= mesh_countof(mesh_dossier_fields)) {
        return tag != MESH_DOSSIER_ABOUT
               || mesh_event_unpack(&value, &dossier->item.about);
    }

    field = (char *) dossier + mesh_dossier_fields[tag].offset;

    if (mesh_dossier_fields[tag].size == 0) {
        memcpy(field, &value, sizeof(value));

    } else if (mesh_dossier_fields[tag].size == len) {
        memcpy(field, value.data, len);

    } else {
        return false;
    }

    return true;
}


bool
mesh_dossier_unpack(mesh_str_t record, mesh_dossier_t *dossier)
{
    mesh_item_t *item;

    *dossier = (mesh_dossier_t){ .memory = dossier->memory };

    while (record.len != 0) {
        if (!mesh_dossier_read(&record, dossier)) {
            return false;
        }
    }

    item = &dossier->item;

    item->id = item->about.item;
    item->corrected = item->answer.correction.len != 0;
    item->acting = dossier->halts != MESH_OK || dossier->resumes;

    dossier->filed = mesh_dossier_marks(dossier);

    return item->id != 0 && item->kind < MESH_ITEM_KINDS
           && item->state < MESH_ITEM_STATES && item->use < MESH_USES
           && item->priority >= MESH_P1 && item->priority <= MESH_P3;
}


/* Of two times, of which 0 is never. */

static mesh_msec_t
mesh_dossier_sooner(mesh_msec_t one, mesh_msec_t other)
{
    return one == 0 || (other != 0 && other < one) ? other : one;
}


mesh_dossier_marks_t
mesh_dossier_marks(const mesh_dossier_t *dossier)
{
    const mesh_item_t   *item;
    mesh_dossier_marks_t marks;

    item = &dossier->item;

    marks.pending = !mesh_item_is_decided(item);
    marks.waiting = item->state == MESH_ITEM_WAITING;
    marks.overdue = marks.pending && item->missed != 0;
    marks.stalling = marks.pending && dossier->stalls;
    marks.resuming = dossier->resumes;
    marks.carried = mesh_dossier_is_held(dossier->courier);
    marks.lined = item->use == MESH_USE_QUEUED && dossier->use_due == 0;

    marks.due = mesh_dossier_sooner(dossier->act_due, dossier->use_due);
    marks.due =
        mesh_dossier_sooner(marks.due, marks.pending ? item->deadline : 0);

    marks.live =
        marks.pending || marks.lined || marks.due != 0 || dossier->seconded;

    return marks;
}


mesh_event_t
mesh_dossier_subject(const mesh_dossier_t *dossier)
{
    mesh_event_t subject;

    subject = mesh_event_subject(&dossier->item.about);
    subject.rule = dossier->item.about.rule;
    subject.item = dossier->item.about.item;

    return subject;
}


void
mesh_dossier_hold(const mesh_flow_t *flow, mesh_holder_t *holder)
{
    *holder = (mesh_holder_t){ flow->ring, flow->pid, holder->token + 1 };
}


bool
mesh_dossier_is_orphan(const mesh_flow_t *flow, mesh_holder_t holder)
{
    return mesh_dossier_is_held(holder)
           && !mesh_flow_is_alive(flow, holder.ring, holder.pid);
}

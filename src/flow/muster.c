#include "flow/muster.h"


#define MESH_MUSTER_REST 250 /* before what has failed is tried again */


static bool
mesh_muster_take(const mesh_attendee_t *me, mesh_lease_t *lease,
                 mesh_msec_t term)
{
    if (lease->pid != 0 && lease->pid != me->pid && me->now.mono < lease->until
        && me->alive(lease->pid))
    {
        return false;
    }

    *lease = (mesh_lease_t){ me->pid, me->now.mono + term };

    return true;
}


/* Returns false if another worker has taken it over. */

static bool
mesh_muster_release(const mesh_attendee_t *me, mesh_lease_t *lease)
{
    if (lease->pid != me->pid) {
        return false;
    }

    lease->pid = 0;

    return true;
}


static mesh_event_t *
mesh_muster_tell(mesh_attendee_t *me, mesh_event_type_t type, const char *why)
{
    return mesh_event_add(&me->events, type,
                          &(mesh_event_t){ .detail = mesh_str(why) });
}


static void
mesh_muster_lose(mesh_attendee_t *me, const char *why)
{
    *me->open = 0;

    if (!me->muster->lost) {
        mesh_muster_tell(me, MESH_EVENT_CLUSTER_LOST, why);
    }

    me->muster->lost = true;
    me->muster->joined = false;
}


/* A worker with another configuration or server than the last must ask. */

static mesh_msec_t
mesh_muster_due(const mesh_attendee_t *me)
{
    const mesh_muster_t *muster;

    muster = me->muster;

    if (muster->generation < me->generation && !muster->failing) {
        return 0;
    }

    return muster->server != me->server && !muster->failing
               ? mesh_min(muster->due, muster->heard + MESH_MUSTER_HASTE)
               : muster->due;
}


bool
mesh_muster_claim(mesh_attendee_t *me)
{
    return me->server != 0 && me->now.mono >= mesh_muster_due(me)
           && mesh_muster_take(me, &me->muster->beating,
                               me->timeout + MESH_MUSTER_BEAT);
}


void
mesh_muster_miss(mesh_attendee_t *me, const char *why)
{
    mesh_muster_t *muster;

    muster = me->muster;

    muster->missed = muster->missed ? muster->missed : me->now.mono;

    if (mesh_muster_release(me, &muster->beating)) {
        muster->due = me->now.mono + MESH_MUSTER_REST;
    }

    /* another worker's connection may be sound */

    if (muster->heard != 0 && me->now.mono - muster->heard < MESH_MUSTER_LOSS) {
        return;
    }

    muster->failing = me->server != 0;
    muster->wary |= muster->epoch == 0;
    muster->clear = 0;

    mesh_muster_lose(me, why);
}


static void
mesh_muster_bar(mesh_attendee_t *me, mesh_str_t other)
{
    static const char *const reasons[] = {
        [MESH_MUSTER_NAME] = "another gateway has its name",
        [MESH_MUSTER_SECRET] = "another gateway has a different secret",
        [MESH_MUSTER_FULL] = "the cluster is full",
    };

    mesh_muster_t *muster;

    muster = me->muster;
    me->barred = muster->bar != muster->word;

    if (me->barred) {
        muster->other.len = (uint8_t) mesh_min(other.len, MESH_MUSTER_NAME_MAX);
        memcpy(muster->other.text, other.len ? other.data : "",
               muster->other.len);
    }

    muster->bar = muster->word;
    muster->wary = true;
    muster->clear = 0;

    mesh_muster_lose(me, reasons[muster->word]);
}


/*
 * On a server that has just come back nobody is in anyone's way, and whoever
 * joined first with the wrong secret would keep all the others out.
 */

static void
mesh_muster_look(mesh_attendee_t *me)
{
    mesh_muster_t *muster;

    muster = me->muster;
    muster->clear = muster->clear ? muster->clear : me->now.mono;

    if (me->now.mono - muster->clear >= MESH_MUSTER_GRACE) {
        muster->wary = false;
        muster->due = 0;
    }
}


static void
mesh_muster_attend(mesh_attendee_t *me, uint64_t epoch)
{
    mesh_muster_t *muster;

    muster = me->muster;
    muster->bar = 0;
    muster->wary = false;

    if (muster->joined
        && (epoch != muster->epoch || muster->word != MESH_MUSTER_OPEN))
    {
        mesh_muster_lose(me, "the server was restarted, emptied or replaced");
    }

    if (epoch != muster->epoch) {
        muster->epoch = epoch;
        muster->rest = 0;
    }

    if (muster->word != MESH_MUSTER_OPEN) {
        muster->due = me->now.mono + MESH_MUSTER_HASTE;
        return;
    }

    if (!muster->joined) {
        mesh_muster_tell(me, MESH_EVENT_CLUSTER_JOINED, "");
        muster->since = me->now.mono;
    }

    /* until the others have heard of it, they wait for it only for a lull */

    if (me->now.mono - muster->since < MESH_MUSTER_LOSS) {
        muster->due = me->now.mono + MESH_MUSTER_BRISK;
    }

    muster->joined = true;
    muster->lost = false;
}


static bool
mesh_muster_is_sound(const mesh_resp_t *reply, uint64_t *epoch)
{
    return reply->type == MESH_RESP_LIST && reply->nitems == 3
           && reply->items[0].type == MESH_RESP_NUMBER
           && reply->items[0].number >= 0
           && reply->items[0].number < MESH_MUSTER_WORDS
           && reply->items[1].type == MESH_RESP_TEXT
           && reply->items[2].type == MESH_RESP_TEXT
           && mesh_str_to_uint(reply->items[1].text, epoch);
}


void
mesh_muster_hear(mesh_attendee_t *me, const mesh_resp_t *reply)
{
    uint64_t       epoch;
    mesh_muster_t *muster;

    muster = me->muster;

    if (!mesh_muster_is_sound(reply, &epoch)) {
        mesh_muster_miss(me, "the server's answer makes no sense");
        return;
    }

    if (!mesh_muster_release(me, &muster->beating)) {
        return;
    }

    if (muster->server != me->server) {
        *me->open = 0;
        muster->clear = 0;
    }

    /* a reload is told again what is wrong, and may shorten sessions' lives */

    if (muster->generation != me->generation) {
        muster->bar = 0;
        muster->renewal = 0;
    }

    muster->word = (mesh_muster_word_t) reply->items[0].number;
    muster->heard = me->now.mono;
    muster->missed = 0;
    muster->due = me->now.mono + MESH_MUSTER_BEAT;

    if (muster->word > MESH_MUSTER_CLEAR) {
        mesh_muster_bar(me, reply->items[2].text);

    } else if (muster->word == MESH_MUSTER_CLEAR) {
        mesh_muster_look(me);

    } else {
        mesh_rollcall_read(muster, reply->items[2].text, me->now.wall);
        mesh_muster_attend(me, epoch);
    }

    muster->server = me->server;
    muster->generation = me->generation;
    muster->failing = false;

    *me->open = muster->word == MESH_MUSTER_OPEN ? epoch : 0;
}


void
mesh_muster_doubt(mesh_attendee_t *me, uint64_t epoch)
{
    if (*me->open == epoch) {
        *me->open = 0;
        me->muster->due = 0;
    }
}


static bool
mesh_muster_is_served(const mesh_attendee_t *me)
{
    const mesh_muster_t *muster;

    muster = me->muster;

    return muster->epoch != 0 && muster->word < MESH_MUSTER_CLEAR
           && me->server == muster->server
           && me->generation == muster->generation;
}


bool
mesh_muster_assign(mesh_attendee_t *me, mesh_muster_shift_t *shift)
{
    mesh_muster_t *muster;

    muster = me->muster;

    if (!mesh_muster_is_served(me)) {
        return false;
    }

    *shift = (mesh_muster_shift_t){ .epoch = muster->epoch,
                                    .server = me->server,
                                    .owed = muster->owed };

    if ((muster->given != muster->epoch || muster->paid != shift->owed)
        && me->now.mono >= muster->rest)
    {
        shift->duty = MESH_MUSTER_RESTORE;

    } else if (muster->joined && me->now.mono >= muster->renewal) {
        shift->duty = MESH_MUSTER_RENEW;
    }

    return shift->duty != MESH_MUSTER_IDLE
           && mesh_muster_take(me, &muster->giving, MESH_MUSTER_LEASE);
}


bool
mesh_muster_extend(mesh_attendee_t *me, const mesh_muster_shift_t *shift)
{
    mesh_muster_t *muster;

    muster = me->muster;

    if (muster->giving.pid != me->pid) {
        return false;
    }

    muster->giving.until = me->now.mono + MESH_MUSTER_LEASE;

    return mesh_muster_is_served(me) && muster->epoch == shift->epoch
           && me->server == shift->server;
}


void
mesh_muster_finish(mesh_attendee_t *me, const mesh_muster_shift_t *shift)
{
    mesh_muster_t *muster;

    muster = me->muster;

    if (!mesh_muster_release(me, &muster->giving)
        || muster->epoch != shift->epoch) {
        return;
    }

    if (shift->failed) {
        muster->rest = me->now.mono + MESH_MUSTER_REST;
        muster->renewal = muster->rest;
        return;
    }

    muster->renewal = me->now.mono + me->interval;

    if (shift->duty == MESH_MUSTER_RENEW) {
        return;
    }

    /* a store in trouble keeps no epoch closed, but its records stay owed */

    muster->store = shift->store ? shift->store : muster->store;
    muster->given = shift->epoch;
    muster->paid = shift->owed - shift->unreadable;

    if (muster->paid != muster->owed) {
        muster->rest =
            me->now.mono
            + (shift->unreadable ? MESH_MUSTER_LEASE : MESH_MUSTER_BEAT);
    }

    if (!muster->joined) {
        muster->due = 0;
    }

    if (shift->records != 0 && !shift->unreadable) {
        mesh_muster_tell(me, MESH_EVENT_CLUSTER_RESTORED, "")->count =
            shift->records;
    }
}


mesh_msec_t
mesh_muster_pause(const mesh_attendee_t *me)
{
    mesh_msec_t next;

    if (me->server == 0) {
        return MESH_MUSTER_REST;
    }

    next = mesh_muster_due(me);

    if (me->muster->joined) {
        next = mesh_min(next, me->muster->renewal);
    }

    /* what is overdue is in another worker's hands */

    return next > me->now.mono ? mesh_min(next - me->now.mono, MESH_MUSTER_BEAT)
                               : MESH_MUSTER_HASTE;
}


void
mesh_muster_explain(const mesh_muster_t *muster, mesh_buf_t *out)
{
    mesh_str_t other;

    other = mesh_muster_name(&muster->other);

    switch (atomic_load(&muster->bar)) {

    case MESH_MUSTER_NAME:
        mesh_buf_printf(out,
                        "a gateway with another store is up as \"%.*s\"; give "
                        "each its own name= in mesh_cluster",
                        MESH_FMT(other));
        break;

    case MESH_MUSTER_SECRET:
        mesh_buf_printf(out,
                        "it does not share a secret with gateway \"%.*s\"; "
                        "each must list the other's first key in "
                        "mesh_secret_file",
                        MESH_FMT(other));
        break;

    default:
        mesh_buf_printf(out, "the cluster already has %d gateways",
                        MESH_MUSTER_MAX);
    }
}

#include <stdatomic.h>

#include "state/journal.h"


/* It follows the saved bytes, so that the log can be read backwards. */

typedef struct {
    void  *where;
    size_t len;
} mesh_journal_entry_t;


void
mesh_journal_save(mesh_journal_t *journal, void *where, size_t len)
{
    size_t               used;
    mesh_journal_entry_t entry = { where, len };

    used = journal->used;

    if (len + sizeof(entry) > sizeof(journal->log) - used) {
        __builtin_trap();
    }

    memcpy(journal->log + used, where, len);
    memcpy(journal->log + used + len, &entry, sizeof(entry));

    atomic_signal_fence(memory_order_seq_cst);
    journal->used = used + len + sizeof(entry);
    atomic_signal_fence(memory_order_seq_cst);
}


void
mesh_journal_forget(mesh_journal_t *journal)
{
    atomic_signal_fence(memory_order_seq_cst);
    journal->used = 0;
    atomic_signal_fence(memory_order_seq_cst);
}


void
mesh_journal_undo(mesh_journal_t *journal)
{
    size_t               used;
    mesh_journal_entry_t entry;

    /* this can itself be cut short, and begun again */

    for (used = journal->used; used != 0; /* void */) {
        used -= sizeof(entry);
        memcpy(&entry, journal->log + used, sizeof(entry));

        used -= entry.len;
        memcpy(entry.where, journal->log + used, entry.len);
    }

    mesh_journal_forget(journal);
}

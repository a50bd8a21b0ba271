/*
 * An undo journal in shared memory.  Bytes are saved before they are changed,
 * so that whoever next takes the lock can undo what a killed process left half
 * done.  Only the death of a process is guarded against, so program order is
 * all that has to be kept.
 */

#ifndef MESH_STATE_JOURNAL_H
#define MESH_STATE_JOURNAL_H


#include "base/str.h"


/* The largest step loads a session with every counter: 30 KB in all. */
#define MESH_JOURNAL_SIZE 32768

/* Assigns to a field in shared memory. */
#define mesh_journal_set(journal, field, value)                                \
    do {                                                                       \
        mesh_journal_save(journal, &(field), sizeof(field));                   \
        (field) = (value);                                                     \
    } while (0)


typedef struct {
    volatile size_t used; /* not zero: a step is under way */
    char            log[MESH_JOURNAL_SIZE];
} mesh_journal_t;


void mesh_journal_save(mesh_journal_t *journal, void *where, size_t len);
void mesh_journal_forget(mesh_journal_t *journal);
void mesh_journal_undo(mesh_journal_t *journal);


#endif /* MESH_STATE_JOURNAL_H */

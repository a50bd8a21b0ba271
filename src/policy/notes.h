/*
 * The errors and warnings of one load.  They are collected as they are found,
 * once each however many aliases lead to them, and given out in the file's
 * order.  A zeroed mesh_notes_t is empty.
 */

#ifndef MESH_POLICY_NOTES_H
#define MESH_POLICY_NOTES_H


#include "policy/policy.h"


#define MESH_NOTES_MAX_ERRORS   50
#define MESH_NOTES_MAX_WARNINGS 200
#define MESH_NOTES_SHOWN        64 /* bytes of the file's text in one quote */

/* Text from the file, made safe and quoted: the argument of a "%s". */
#define MESH_SHOW(s) (mesh_notes_show(s).text)

#define MESH_WHOLE_FILE ((mesh_mark_t){ 0, 0 })


typedef struct mesh_note_s mesh_note_t;

struct mesh_note_s {
    mesh_note_t *next;
    mesh_mark_t  mark;
    bool         error;
    const char  *message;
};

/* For parts of a file that it can load without. */
typedef enum {
    MESH_NOTES_STRICT = 0,
    MESH_NOTES_LENIENT, /* an error is only a warning */
    MESH_NOTES_MUTE
} mesh_notes_tone_t;

typedef struct {
    mesh_arena_t      arena;
    mesh_notes_tone_t tone;
    mesh_note_t      *first;
    size_t            errors; /* that differ, up to one past the limit */
    size_t            warnings;
    size_t            faults; /* every error, repeats included */
    bool              no_memory;
} mesh_notes_t;

typedef struct {
    char text[MESH_NOTES_SHOWN + sizeof("\"...\"")];
} mesh_shown_t;


void mesh_notes_error(mesh_notes_t *notes, mesh_mark_t mark, const char *fmt,
                      ...) __attribute__((format(printf, 3, 4)));
void mesh_notes_warn(mesh_notes_t *notes, mesh_mark_t mark, const char *fmt,
                     ...) __attribute__((format(printf, 3, 4)));

/* A warning that the limit on warnings never hides. */
void mesh_notes_insist(mesh_notes_t *notes, mesh_mark_t mark,
                       const char *message);

/* False if a note is not worth wording: there are too many, or one is here. */
bool mesh_notes_wanted(const mesh_notes_t *notes, bool error, mesh_mark_t mark);

bool mesh_notes_failed(const mesh_notes_t *notes);
bool mesh_notes_precedes(mesh_mark_t a, mesh_mark_t b);

mesh_shown_t mesh_notes_show(mesh_str_t s);

/* Copies the warnings into the policy. */
void mesh_notes_keep(mesh_notes_t *notes, mesh_policy_t *policy);

/* Reports every note, and frees them. */
void mesh_notes_flush(mesh_notes_t *notes, mesh_policy_report_pt report,
                      void *data);


#endif /* MESH_POLICY_NOTES_H */

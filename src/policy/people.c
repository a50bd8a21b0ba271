#include "policy/people.h"


const char *const mesh_priority_names[] = { "", "P1", "P2", "P3", NULL };

const char *const mesh_item_kind_names[] = {
    "escalation", "pause", "queue", "handover", "question", NULL,
};

/*
 * The scanner's tests again, on the code that machines without SSE2 run.  The
 * sources included here take the place of the archive's.
 */

#define MESH_JSON_PORTABLE

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "wire/json.c"
#include "wire/json_string.c"
#include "wire/json_value.c"

#include "json.c"
/* NOLINTEND(bugprone-suspicious-include) */


_Static_assert(MESH_JSON_BLOCK == sizeof(uint64_t), "blocks must be words");

#include "wire/a2a.h"
#include "wire/mcp.h"


static const mesh_protocol_t *const mesh_protocols[] = {
    &mesh_a2a_protocol,
    &mesh_mcp_protocol,
};


const mesh_protocol_t *
mesh_protocol_find(mesh_str_t name)
{
    size_t i;

    for (i = 0; i < mesh_countof(mesh_protocols); i++) {
        if (mesh_str_is(name, mesh_protocols[i]->name)) {
            return mesh_protocols[i];
        }
    }

    return NULL;
}

#include "wire/path.h"


bool
mesh_path_is_plain(mesh_str_t target)
{
    mesh_str_t path;

    for (path = mesh_str_cut(&target, '?'); path.len; path.data++, path.len--) {
        if (path.data[0] == ';' || path.data[0] == '#' || path.data[0] == '\\'
            || mesh_str_starts(path, mesh_str("/.."))
            || (path.data[0] == '%' && (path.len < 2 || path.data[1] < '8')))
        {
            return false;
        }
    }

    return true;
}

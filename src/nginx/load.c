#include "nginx/load.h"

#include "store/rows.h"


typedef struct {
    ngx_mesh_job_t job;
    ngx_flag_t     failed;
    mesh_buf_t     row;
    mesh_waits_t   waits;
    size_t         len;
    char           id[MESH_SESSION_ID_MAX];
} ngx_mesh_load_t;


static void
ngx_mesh_load_run(ngx_mesh_job_t *job, mesh_txn_t *txn)
{
    mesh_row_t       row;
    mesh_str_t       id;
    ngx_mesh_load_t *load;

    load = (ngx_mesh_load_t *) job;
    id = (mesh_str_t){ load->len, load->id };

    if (mesh_rows_get(txn, id, 0, &row)) {
        mesh_buf_add_str(&load->row, mesh_session_bytes(&row.session));
        load->waits = mesh_rows_get_waits(txn, id);
    }

    load->failed = txn->error != 0 || load->row.failed;
}


static void
ngx_mesh_load_free(ngx_mesh_job_t *job)
{
    mesh_buf_free(&((ngx_mesh_load_t *) job)->row);
    ngx_free(job);
}


ngx_mesh_job_t *
ngx_mesh_load_create(mesh_str_t session, ngx_log_t *log)
{
    ngx_mesh_load_t *load;

    load = session.len <= sizeof(load->id)
               ? ngx_calloc(sizeof(ngx_mesh_load_t), log)
               : NULL;
    if (load == NULL) {
        return NULL;
    }

    load->job.run = ngx_mesh_load_run;
    load->job.free = ngx_mesh_load_free;
    load->len = session.len;
    ngx_memcpy(load->id, session.data, session.len);

    return &load->job;
}


ngx_flag_t
ngx_mesh_load_supply(ngx_mesh_job_t *job, mesh_step_t *step)
{
    ngx_mesh_load_t *load = (ngx_mesh_load_t *) job;

    if (job->busy || load->failed) {
        step->loaded = MESH_ROW_UNREADABLE;
        return 0;
    }

    step->loaded = MESH_ROW_READ;
    step->row = mesh_buf_str(&load->row);
    step->kept = load->waits.live ? step->now.wall : load->waits.touched;

    return 1;
}

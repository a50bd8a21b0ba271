/*
 * A redis-server of the test's own, on a socket in a temporary folder, and a
 * blocking connection to it.
 */

#ifndef MESH_T_SERVER_TEST_H
#define MESH_T_SERVER_TEST_H


#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit_test.h"

#include "wire/resp.h"


#define redis(...) say((const char *[]){ __VA_ARGS__, NULL })


static struct {
    pid_t               pid;
    int                 fd;
    char                folder[32];
    struct sockaddr_un  address;
    mesh_resp_reader_t *reader;
} server;


static inline bool
reach_server(void)
{
    server.fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_true(server.fd >= 0);

    if (connect(server.fd, (struct sockaddr *) &server.address,
                sizeof(server.address))
        == 0)
    {
        return true;
    }

    assert_int_equal(close(server.fd), 0);

    return false;
}


static inline void
start_server(void)
{
    (void) strcpy(server.folder, "/tmp/mesh-server-XXXXXX");
    assert_non_null(mkdtemp(server.folder));

    server.address.sun_family = AF_UNIX;
    (void) snprintf(server.address.sun_path, sizeof(server.address.sun_path),
                    "%s/socket", server.folder);

    server.pid = fork();
    assert_true(server.pid >= 0);

    if (server.pid == 0) {
        (void) prctl(PR_SET_PDEATHSIG, SIGKILL);
        (void) execlp("redis-server", "redis-server", "--port", "0",
                      "--unixsocket", server.address.sun_path, "--dir", "/",
                      "--save", "", "--logfile", "/dev/null", (char *) NULL);
        _exit(127);
    }

    while (!reach_server()) {
        if (waitpid(server.pid, NULL, WNOHANG) != 0) {
            fail_msg("redis-server did not start: is it installed?");
        }

        (void) usleep(2000);
    }

    /* the connection outlasts them, and a test that aborts leaves nothing */

    assert_int_equal(unlink(server.address.sun_path), 0);
    assert_int_equal(rmdir(server.folder), 0);

    server.reader = mesh_resp_reader_create();
    assert_non_null(server.reader);
}


static inline void
stop_server(void)
{
    mesh_resp_reader_free(server.reader);

    assert_int_equal(close(server.fd), 0);
    assert_int_equal(kill(server.pid, SIGKILL), 0);
    assert_int_equal(waitpid(server.pid, NULL, 0), server.pid);
}


/* The reply lasts until the next command, and is no error. */

static inline const mesh_resp_t *
execute(const mesh_resp_command_t *command)
{
    char               bytes[16384];
    ssize_t            n;
    mesh_buf_t         out = { 0 };
    const mesh_resp_t *reply;

    mesh_resp_write(&out, command);
    assert_false(out.failed);
    assert_int_equal(write(server.fd, out.data, out.len), out.len);
    mesh_buf_free(&out);

    for (reply = NULL; reply == NULL; /* void */) {
        n = read(server.fd, bytes, sizeof(bytes));

        assert_true(n > 0);
        assert_true(
            mesh_resp_feed(server.reader, (mesh_str_t){ (size_t) n, bytes }));
        assert_true(mesh_resp_next(server.reader, &reply));
    }

    if (reply->type == MESH_RESP_ERROR) {
        fail_msg("%.*s", MESH_FMT(reply->text));
    }

    return reply;
}


static inline const mesh_resp_t *
say(const char *const *words)
{
    size_t     n;
    mesh_str_t args[8];

    for (n = 0; words[n] != NULL; n++) {
        args[n] = mesh_str(words[n]);
    }

    return execute(&(mesh_resp_command_t){ .args = args, .nargs = n });
}


#endif /* MESH_T_SERVER_TEST_H */

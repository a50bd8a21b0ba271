/*
 * The benchmark's client.  It sends one request over and over to a port on
 * loopback, each time with the next line of a file: its fields, which tabs
 * part, take the place of each "{}" in the request's head.
 *
 *     load PORT REQUEST LINES FIRST CONNECTIONS CALLS MSEC RATE BODIES TIMES
 *
 * It begins at line FIRST, and stops sending after CALLS calls or MSEC, but
 * awaits every reply, which must be a 200.  With a RATE, each call is due at a
 * fixed moment and is timed from then, however late it was sent, so a stall
 * counts against every call that it delays.  Each reply's body goes to the file
 * BODIES, and its nanoseconds to TIMES, unless the name is empty.  It prints
 * the number of calls, and the nanoseconds of them all.
 */

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>


#define SECOND          UINT64_C(1000000000)
#define PATIENCE        30 /* seconds */
#define CONNECTIONS_MAX 1000
#define FIELDS_MAX      2
#define REPLY_MAX       65536


typedef struct {
    int      fd;
    uint64_t since;
    size_t   len;
    char     reply[REPLY_MAX];
} link_t;

typedef struct {
    struct iovec parts[2 * FIELDS_MAX + 1]; /* every other one is a field */
    int          nparts;
    struct iovec lines;
    size_t       next; /* where the next line begins */

    uint64_t start, end, calls, rate, sent, answered;

    int     poller, timer;
    link_t *idle[CONNECTIONS_MAX];
    size_t  nidle;
    FILE   *bodies, *times;
} load_t;


static uint64_t
now(void)
{
    struct timespec ts;

    clock_gettime(CLOCK_MONOTONIC, &ts);

    return (uint64_t) ts.tv_sec * SECOND + (uint64_t) ts.tv_nsec;
}


static uint64_t
number(const char *text, uint64_t most)
{
    char    *end;
    uint64_t n;

    n = strtoull(text, &end, 10);

    if (end == text || *end != '\0' || n > most) {
        errx(2, "\"%s\" is not from 0 to %" PRIu64, text, most);
    }

    return n;
}


static struct iovec
slurp(const char *name)
{
    int         fd;
    char       *data;
    struct stat st;

    fd = open(name, O_RDONLY);

    if (fd < 0 || fstat(fd, &st) != 0) {
        err(1, "%s", name);
    }

    data = malloc((size_t) st.st_size + 1);

    if (data == NULL || read(fd, data, (size_t) st.st_size) != st.st_size) {
        err(1, "%s", name);
    }

    close(fd);
    data[st.st_size] = '\0';

    return (struct iovec){ data, (size_t) st.st_size };
}


static FILE *
create(const char *name)
{
    FILE *file;

    if (*name == '\0') {
        return NULL;
    }

    file = fopen(name, "w");
    if (file == NULL) {
        err(1, "%s", name);
    }

    return file;
}


static void
split_request(load_t *load, struct iovec request)
{
    char *rest, *end, *gap, *mark;

    rest = request.iov_base;
    end = rest + request.iov_len;
    gap = strstr(rest, "\r\n\r\n");

    while (gap && (mark = strstr(rest, "{}")) != NULL && mark < gap) {
        if (load->nparts == 2 * FIELDS_MAX) {
            errx(2, "the request has more than %d of {}", FIELDS_MAX);
        }

        load->parts[load->nparts] = (struct iovec){ rest, mark - rest };
        load->nparts += 2;
        rest = mark + 2;
    }

    load->parts[load->nparts++] = (struct iovec){ rest, end - rest };
}


/* Puts the next line's fields in the request, and returns its length. */

static size_t
take_line(load_t *load)
{
    int    i;
    char  *field;
    size_t len, total;

    total = load->parts[0].iov_len;

    for (i = 1; i < load->nparts; i += 2) {
        field = (char *) load->lines.iov_base + load->next;
        len = strcspn(field, "\t\n");

        load->parts[i] = (struct iovec){ field, len };
        total += len + load->parts[i + 1].iov_len;

        load->next += len + 1;

        if (load->next >= load->lines.iov_len) {
            load->next = 0;
        }
    }

    return total;
}


static void
watch(load_t *load, int fd, link_t *link, uint32_t events)
{
    struct epoll_event event = { .events = events, .data.ptr = link };

    if (epoll_ctl(load->poller, EPOLL_CTL_ADD, fd, &event) != 0) {
        err(1, "epoll_ctl");
    }
}


static void
add_link(load_t *load, uint16_t port)
{
    int                on = 1;
    link_t            *link;
    struct timeval     patience = { .tv_sec = PATIENCE };
    struct sockaddr_in to = { .sin_family = AF_INET,
                              .sin_port = htons(port),
                              .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

    link = calloc(1, sizeof(*link));
    if (link == NULL) {
        err(1, "calloc");
    }

    link->fd = socket(AF_INET, SOCK_STREAM, 0);

    if (link->fd < 0
        || setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0
        || setsockopt(link->fd, SOL_SOCKET, SO_SNDTIMEO, &patience,
                      sizeof(patience))
               != 0
        || connect(link->fd, (struct sockaddr *) &to, sizeof(to)) != 0)
    {
        err(1, "port %d", port);
    }

    watch(load, link->fd, link, EPOLLIN);
    load->idle[load->nidle++] = link;
}


static void
wake_at(load_t *load, uint64_t time)
{
    struct itimerspec when = { .it_value = { (time_t) (time / SECOND),
                                             (long) (time % SECOND) } };

    if (timerfd_settime(load->timer, TFD_TIMER_ABSTIME, &when, NULL) != 0) {
        err(1, "timerfd_settime");
    }
}


/* Sends what is due, and returns whether there is more to send. */

static bool
send_calls(load_t *load)
{
    size_t   len;
    link_t  *link;
    uint64_t due;

    for (; load->sent < load->calls; load->sent++) {
        due =
            load->rate ? load->start + load->sent * SECOND / load->rate : now();

        if (due >= load->end) {
            break;
        }

        if (load->nidle == 0) {
            return true;
        }

        if (load->rate && due > now()) {
            wake_at(load, due);
            return true;
        }

        link = load->idle[--load->nidle];
        link->since = due;

        len = take_line(load);

        if (writev(link->fd, load->parts, load->nparts) != (ssize_t) len) {
            err(1, "a request was not taken");
        }
    }

    return false;
}


/* The reply's body, once all of it has come. */

static const char *
whole_body(const link_t *link)
{
    static const char name[] = "\r\ncontent-length:";

    const char *gap, *length;

    gap = strstr(link->reply, "\r\n\r\n");
    if (gap == NULL) {
        return NULL;
    }

    length = strcasestr(link->reply, name);

    if (length == NULL || strncmp(link->reply, "HTTP/1.1 200", 12) != 0) {
        errx(1, "a reply is not a 200 with a length:\n%s", link->reply);
    }

    return link->len - (size_t) (gap + 4 - link->reply)
                   < strtoull(length + sizeof(name) - 1, NULL, 10)
               ? NULL
               : gap + 4;
}


static void
receive(load_t *load, link_t *link)
{
    ssize_t     n;
    const char *body;

    n = read(link->fd, link->reply + link->len, REPLY_MAX - 1 - link->len);
    if (n <= 0) {
        errx(1, "a connection was closed, or a reply is too long");
    }

    link->len += (size_t) n;
    link->reply[link->len] = '\0';

    body = whole_body(link);
    if (body == NULL) {
        return;
    }

    if (load->nidle == CONNECTIONS_MAX || link->since == 0) {
        errx(1, "a reply came to no request");
    }

    if ((load->times
         && fprintf(load->times, "%" PRIu64 "\n", now() - link->since) < 0)
        || (load->bodies && fprintf(load->bodies, "%s\n", body) < 0))
    {
        err(1, "fprintf");
    }

    link->len = 0;
    link->since = 0;
    load->idle[load->nidle++] = link;
    load->answered++;
}


static void
run(load_t *load)
{
    int                i, n;
    struct epoll_event events[64];

    while (send_calls(load) || load->answered < load->sent) {
        n = epoll_wait(load->poller, events, 64, PATIENCE * 1000);
        if (n <= 0) {
            errx(1, "no reply came");
        }

        for (i = 0; i < n; i++) {
            if (events[i].data.ptr != NULL) {
                receive(load, events[i].data.ptr);
            }

            if (i + 1 < n) {
                send_calls(load);
            }
        }
    }
}


int
main(int argc, char **argv)
{
    static load_t load;

    uint64_t n;

    if (argc != 11) {
        errx(2, "usage: load PORT REQUEST LINES FIRST CONNECTIONS CALLS MSEC "
                "RATE BODIES TIMES");
    }

    split_request(&load, slurp(argv[2]));
    load.lines = slurp(argv[3]);

    for (n = number(argv[4], UINT32_MAX); n > 0; n--) {
        take_line(&load);
    }

    load.poller = epoll_create1(0);
    load.timer = timerfd_create(CLOCK_MONOTONIC, 0);
    watch(&load, load.timer, NULL, EPOLLIN | EPOLLET);

    for (n = number(argv[5], CONNECTIONS_MAX); n > 0; n--) {
        add_link(&load, (uint16_t) number(argv[1], UINT16_MAX));
    }

    load.calls = number(argv[6], UINT32_MAX);
    load.rate = number(argv[8], 1000000);
    load.bodies = create(argv[9]);
    load.times = create(argv[10]);

    load.start = now();
    load.end = load.start + number(argv[7], 3600000) * (SECOND / 1000);

    run(&load);

    printf("%" PRIu64 " %" PRIu64 "\n", load.answered, now() - load.start);

    return fflush(NULL) == 0 ? 0 : 1;
}

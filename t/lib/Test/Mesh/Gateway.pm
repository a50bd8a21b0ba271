package Test::Mesh::Gateway;

# An nginx with the module in front of the mock, and a client for its agents
# and its admin API.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use parent 'Test::Mesh::Nginx';

use Carp       qw(croak);
use File::Path qw(remove_tree);
use List::Util qw(min pairmap);

use Test::Mesh::HTTP;
use Test::Mesh::Mock;
use Test::Mesh::Reply;
use Test::Mesh::Util qw(
  free_port log_is_clean module_file scratch spawn to_json wait_until write_file
);

my $TOKEN = 'token-of-ada';

# The settings, with their defaults.
my %DEFAULTS = (
    policy  => undef,      # the mesh YAML
    files   => {},         # more files beside nginx.conf
    workers => 1,
    http2   => 0,          # whether to listen on http2_port too
    store   => 'store',    # the arguments of mesh_store
    hooks   => [],         # connections: "NAME" or "NAME sign=FILE"
    located => [],         # agents with a literal location, as runs need
    port    => undef,      # if not the one that the mock calls
    cluster => undef,      # the arguments of mesh_cluster
    secrets => undef,      # with it, those of mesh_secret_file
    main    => '',         # more lines for each level of nginx.conf
    http    => '',
    server  => '',
    agents  => '',         # more lines for the agents' location
);

sub new ($class, %settings) {
    state $count = 0;

    my $self = $class->SUPER::new(scratch . '/gateway-' . ++$count);

    $self->{mock}     = Test::Mesh::Mock->instance;
    $self->{settings} = {%DEFAULTS};
    $self->{expected} = [];

    return $self->change(%settings);
}

sub port ($self) {
    return $self->{settings}{port} // $self->{mock}->gateway_port;
}

sub http2_port ($self) { return $self->{http2_port} //= free_port }

# Writes the files anew; a reload or a start then reads them.
sub change ($self, %changes) {
    exists $DEFAULTS{$_} or croak "no such setting: $_" for keys %changes;

    my %s = $self->{settings}->%* = ($self->{settings}->%*, %changes);

    my %files = (
        'mesh.yaml'    => $s{policy},
        'admin.tokens' => "ada:$TOKEN\n",
        ($s{cluster} ? ('cluster.key' => 'shared by all ' x 4) : ()),
        $s{files}->%*,
    );

    write_file($self->root . "/conf/$_", $files{$_}) for keys %files;

    $self->configure(
        main => "load_module ${\ module_file };\n"
          . "worker_processes $s{workers};\n$s{main}",
        listen => "127.0.0.1:${\ $self->port } backlog=1024"
          . ($s{workers} > 1 ? ' reuseport' : ''),
        http   => $self->http_part(%s),
        server => $self->server_part(%s),
    );

    return $self;
}

sub http_part ($self, %s) {
    my $cluster = $s{cluster} ? "mesh_cluster $s{cluster};" : '';

    $cluster .= "\nmesh_secret_file ${\ ($s{secrets} // 'cluster.key') };"
      if $cluster && $s{http} !~ /mesh_secret_file/;

    return <<~"CONF";
        mesh_policy mesh.yaml;
        mesh_store $s{store};
        $cluster

        upstream mock { server 127.0.0.1:${\ $self->{mock}->port }; keepalive 16; }

        proxy_http_version 1.1;
        proxy_set_header Connection "";
        proxy_set_header X-Call \$mesh_call_id;
        proxy_set_header X-Worker \$pid;
        proxy_next_upstream off;
        add_header X-Worker \$pid always;
        $s{http}
        CONF
}

sub http2_listen ($self) {
    return "listen 127.0.0.1:${\ $self->http2_port }"
      . ($self->at_least('1.25.1') ? '; http2 on;' : ' http2;');
}

sub server_part ($self, %s) {
    my $hooks = join '', map { <<~"CONF" } $s{hooks}->@*;
        location = /hooks/${\ s/ .*//r } {
            internal;
            mesh_connection $_;
            proxy_pass http://mock;
        }
        CONF

    my $located = join '', map { <<~"CONF" } $s{located}->@*;
        location ^~ /agents/$_/ {
            mesh_agent $_;
            proxy_pass http://mock;
            $s{agents}
        }
        CONF

    return <<~"CONF";
        ${\ ($s{http2} ? $self->http2_listen : '') }
        $s{server}
        location ~ ^/agents/(?<agent>[^/]+) {
            mesh_agent \$agent;
            proxy_pass http://mock;
            $s{agents}
        }
        $located
        $hooks
        location /admin/ { mesh_admin admin.tokens; }
        location /agent-api/ { mesh_api; }
        CONF
}

# Lines of the log that would otherwise fail the scenario.
sub expect_in_log ($self, @patterns) {
    push $self->{expected}->@*, @patterns;
    return $self;
}

sub kill_worker ($self, $pid, @meanwhile) {
    $self->expect_in_log(qr/worker process $pid exited on signal 9/,
        qr/was locked by $pid/);

    return $self->SUPER::kill_worker($pid, @meanwhile);
}

sub restart ($self, $signal = 'QUIT') {
    $self->stop($signal);
    return $self->start;
}

# While it is stopped.
sub lose_store ($self) {
    remove_tree($self->root . '/store') or croak 'no store';
    return $self;
}

# Only a graceful stop makes nginx report a request that was never finished.
sub finish ($self) {
    $self->{mock}->clear if $self->{pid};
    $self->stop('QUIT');

    return log_is_clean($self->error_log . $self->stderr,
        $self->{expected}, 'no alert in the log');
}

sub open_connection ($self) { return Test::Mesh::HTTP->new($self->port) }

sub fetch ($self, @request) {
    return $self->open_connection->request(@request)->reply;
}

# Sends a call, and returns its connection.  Options: context, session, key
# (whose API key to send), "once" (an Idempotency-Key), headers, body, method,
# path, ticket, "ask" (the mock's query) and "on" (a connection to use again).
sub begin ($self, $agent, %o) {
    my $target = "/agents/$agent/" . ($o{path} // '');

    $target .= '?' . $self->{mock}->query($o{ask}) if $o{ask};

    return $self->begin_at($target, %o);
}

sub begin_at ($self, $target, %o) {
    my $body = ref $o{body} ? to_json($o{body}) : $o{body};

    return ($o{on} // $self->open_connection)->request(
        $o{method} // 'POST',
        $target,
        [
            'Mesh-Context'    => $o{context},
            'Mesh-Session'    => $o{session},
            'Mesh-Ticket'     => $o{ticket},
            'X-Api-Key'       => $o{key} && "key-of-$o{key}",
            'Idempotency-Key' => $o{once},
            ($o{headers} // [])->@*,
        ],
        $body
    );
}

sub call ($self, @call) { return $self->begin(@call)->reply }

# Repeats a call until the first one with its Idempotency-Key is over.
sub call_once_over ($self, @call) {
    return wait_until 'the key is no longer in use', sub {
        my $reply = $self->call(@call);
        return $reply->verdict ne '409 IdempotencyKeyInUse' && $reply;
    };
}

# Starts a call by curl, which takes the options, and returns a function that
# waits for the reply.  The target is below /agents/.
sub begin_http2 ($self, $target, $body, @options) {
    write_file(scratch . '/body', $body);

    my $curl = spawn(
        qw(curl -q -sS -i --noproxy * --http2-prior-knowledge),
        '--data-binary',
        '@' . scratch . '/body',
        @options,
        "http://127.0.0.1:${\ $self->http2_port }/agents/$target"
    );

    return sub {
        my (undef, $output) = $curl->();

        $output =~ m{\AHTTP/2 } or croak "no HTTP/2 reply: $output";

        return Test::Mesh::Reply->new(split /(?<=\r\n)\r\n/, $output, 2);
    };
}

sub call_http2 ($self, @call) { return $self->begin_http2(@call)->() }

# Makes a call, and returns the context that its agent was handed.
sub context_of ($self, $agent, %o) {
    my $reply = $self->call($agent, %o, ask => 'show=mesh-context');

    $reply->body =~ /\Amesh-context: ([^(\s]+)$/
      or croak "$agent got no context: ", $reply->verdict, ' ', $reply->body;

    return $1;
}

# Makes the same call many times, pipelined, and counts the verdicts.
sub flood ($self, $count, @call) {
    my %verdicts;

    while ((my $batch = min($count, 200)) > 0) {
        my $connection = $self->open_connection;

        $self->begin(@call, on => $connection) for 1 .. $batch;
        $verdicts{ $connection->reply->verdict }++ for 1 .. $batch;
        $count -= $batch;
    }

    return \%verdicts;
}

sub admin ($self, $method, $route, $body = undef) {
    return $self->fetch(
        $method, "/admin/v1/$route",
        [ Authorization => "Bearer $TOKEN" ],
        ref $body ? to_json($body) : $body
    );
}

sub admin_json ($self, @request) {
    my $reply = $self->admin(@request);

    $reply->status == 200
      or croak "@request[0, 1]: ", $reply->status, ' ', $reply->body;

    return $reply->json;
}

sub get ($self, $route) { return $self->admin_json(GET => $route) }

sub post ($self, $route, $body = undef) {
    return $self->admin_json(POST => $route, $body);
}

sub breaker ($self, $agent) { return $self->get("agents/$agent")->{breaker} }

# Every item of a list, page after page.
sub items ($self, $route, %filter) {
    my @items;

    do {
        my $query = join '&', pairmap { "$a=$b" } limit => 1000, %filter;
        my $page  = $self->get("$route?$query");

        push @items, $page->{items}->@*;
        $filter{after} = $page->{next};
    } while (defined $filter{after});

    return @items;
}

sub overlook_events ($self, $type) {
    $self->{overlooked}{$type} = 1;
    return $self;
}

sub events ($self, %filter) {
    return
      grep { !$self->{overlooked}{ $_->{type} } }
      $self->items(events => %filter);
}

sub await_events ($self, $count, %filter) {
    return wait_until(
        "there are $count events with @{[ %filter ]}",
        sub {
            my @events = $self->events(%filter);
            return @events >= $count && \@events;
        }
    )->@*;
}

# The reason of each escalation, once every call has ended.
sub escalations ($self, %filter) {
    return
      map { $_->{code} }
      $self->settle->events(type => 'manager.escalated', %filter);
}

sub letters ($self, %filter) {
    return $self->items('dead-letters', %filter);
}

# The whole of the dead letter that a reply names.
sub letter_of ($self, $reply) {
    my $id = $reply->header('Mesh-Dead-Letter')
      // croak 'no Mesh-Dead-Letter in ', $reply->head;

    return $self->get("dead-letters/$id");
}

sub inbox ($self, %filter) { return $self->items(inbox => %filter) }
sub item  ($self, $id)     { return $self->get("inbox/$id") }

sub await_inbox ($self, $count, %filter) {
    return wait_until(
        "the inbox has $count items with @{[ %filter ]}",
        sub {
            my @items = $self->inbox(%filter);
            return @items >= $count && \@items;
        }
    )->@*;
}

# The newest item that matches, once there is one.  It must be open, unless the
# filter names a state.
sub await_item ($self, %filter) {
    return ($self->await_inbox(1, state => 'open', %filter))[-1];
}

# Takes an item or its id, and more fields of the decision.  Returns the reply.
sub decide ($self, $item, $decision, %more) {
    my $id = ref $item ? $item->{id} : $item;

    return $self->admin(
        POST => "inbox/$id/decision",
        { decision => $decision, %more }
    );
}

# A request to the agents' API, with a list of headers.
sub api ($self, $method, $route, $headers = [], $body = undef) {
    return $self->fetch($method, "/agent-api/v1/$route", $headers,
        ref $body ? to_json($body) : $body);
}

# What a ticket shows.  Takes the ticket, or a reply that carries one.
sub ticket ($self, $from) {
    my $ticket = (ref $from ? $from->header('Mesh-Ticket') : $from)
      // croak 'no Mesh-Ticket in ', $from->head;
    my $reply = $self->api(GET => "tickets/$ticket");

    $reply->status == 200
      or croak 'the ticket gave ', $reply->status, ' ', $reply->body;

    return $reply->json;
}

sub await_ticket ($self, $from, $status) {
    return wait_until "the ticket says $status", sub {
        my $ticket = $self->ticket($from);
        return $ticket->{status} eq $status && $ticket;
    };
}

# Asks for a run, at "dispatch" or "entry/NAME", and returns its connection.  It
# takes the options of a call, and "wait".
sub begin_run ($self, $route, %o) {
    my $query = defined $o{wait} ? "?wait=$o{wait}" : '';

    return $self->begin_at("/agent-api/v1/$route$query", body => {}, %o);
}

sub dispatch ($self, %o) { return $self->begin_run(dispatch => %o)->reply }

sub enter ($self, $name, %o) {
    return $self->begin_run("entry/$name", %o)->reply;
}

sub runs ($self, %filter) { return $self->items(runs => %filter) }

# The run that a reply names, with its steps.
sub run_of ($self, $reply) { return $self->get('runs/' . $reply->json->{run}) }

sub await_run ($self, $reply, $state) {
    return wait_until "the run is $state", sub {
        my $run = $self->run_of($reply);
        return $run->{state} eq $state && $run;
    };
}

# What the ticket of a reply's run shows, once that is settled.
sub await_results ($self, $reply) {
    return wait_until 'the run is settled', sub {
        my $ticket = $self->ticket($reply->json->{ticket});
        return $ticket->{results} && $ticket;
    };
}

# An open connection to each worker, by its process id.
sub connections ($self) {
    my %by_worker;

    wait_until 'every worker has answered', sub {
        my $connection = $self->open_connection;
        my $reply = $connection->request(GET => '/admin/v1/status')->reply;

        $by_worker{ $reply->header('X-Worker') } = $connection;
        return keys %by_worker == $self->{settings}{workers};
    };

    return \%by_worker;
}

# Waits until every call has ended, which may trail its reply.
sub settle ($self) {
    wait_until 'no call is in flight',
      sub { $self->get('status')->{zone}{calls} == 0 };

    return $self;
}

# After this, no further webhook is on its way.
sub drain_outbox ($self) {
    wait_until 'the outbox is empty',
      sub { $self->get('status')->{store}{outbox} == 0 };

    return $self;
}

1;

# Calls while the cluster's server is killed, paused and started again.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use List::Util qw(pairmap sum0);
use Test::Mesh::HTTP;
use Test::Mesh::Scenario;
use Test::More;

my $AWAY = '503 ClusterUnavailable';

sub pair ($server, $options, $mesh = '', %settings) {
    return cluster(
        $server, 2,
        options => $options,
        hooks   => ['oncall'],
        server  => <<~'CONF',
            location = /plain { return 200; }
            location /watched/ {
                mesh_agent writer;
                mesh_mode observe;
                proxy_pass http://mock/agents/writer/;
            }
            CONF
        policy => <<~"YAML",
            entry_points:
              - {name: ticket, target: writer}
              - {name: lookup, target: reader}
            mesh: {$mesh}
            manager:
              escalation:
                targets: [{type: webhook, connection: oncall}]
            agents:
              writer: {can_call: [critic]}
              critic: {}
              reader: {idempotent: true}
            YAML
        %settings
    );
}

sub await_service (@gateways) {
    for my $gw (@gateways) {
        for my $on (values $gw->connections->%*) {
            wait_until 'calls are served again',
              sub { $gw->call(writer => on => $on)->verdict eq '200' };
        }
    }

    return;
}

sub alone ($gw, $type) {
    return scalar grep { $_->{alone} } $gw->settle->events(type => $type);
}

my %FAULTS = (
    killed =>
      [ sub ($server) { $server->stop }, sub ($server) { $server->start } ],
    paused =>
      [ sub ($server) { $server->pause }, sub ($server) { $server->resume } ],
);

for my $name (sort keys %FAULTS) {
    my ($break, $mend) = $FAULTS{$name}->@*;

    scenario "the server is $name under load, and no cap is passed" => sub {
        my $server = redis;
        my @gws =
          pair($server, 'timeout=700ms', 'max_chain_events: 220', workers => 2);

        await_service(@gws);

        my $context = $gws[0]->context_of(writer => session => 'one');
        my $burst   = sub ($count) {
            map { $gws[ $_ % 2 ]->begin(critic => context => $context) }
              1 .. $count;
        };
        my $verdicts = sub (@calls) {
            tally(map { $_->reply->verdict } @calls);
        };

        for my $round (1, 2) {
            my @calls = $burst->(60);

            $break->($server);

            my @later = $burst->(40);

            is $_->fetch(GET => '/plain')->status, 200, 'other locations answer'
              for map { ($_) x 2 } @gws;
            is_deeply $verdicts->(@later), { $AWAY => 40 }, 'calls are refused';
            is_deeply [
                grep { $_ ne '200' && $_ ne $AWAY }
                  keys $verdicts->(@calls)->%*
              ],
              [], 'those under way were served or refused';

            $mend->($server);
            await_service(@gws);
        }

        # A call that was refused for want of an answer may have spent its hop.
        my $rest = $verdicts->($burst->(230));

        is $rest->{'508 ChainCapExceeded'}, 1, 'the session goes on to its cap';
        cmp_ok mock->count('critic'), '<=', 220, 'and not past it';

        my @left = map { /hops=(\d+)/ } mock->headers(critic => 'Mesh-Budget');

        is keys tally(@left)->%*, @left, 'no two hops spent the same unit';

        $_->settle->drain_outbox for @gws;

        is mock->count('oncall'), 1, 'one webhook arrives';
        is sum0(map { alone($_, 'mesh.call.admitted') } @gws), 0,
          'no gateway admitted a call by itself';
    };
}

scenario 'a halt whose reply is lost is still told' => sub {
    my $server = redis->losing(qr/max_chain_events/);
    my @gws    = pair($server, 'timeout=500ms', 'max_chain_events: 1');

    await_service(@gws);

    my $context = $gws[0]->context_of(writer => session => 'one');

    is_deeply [ map { $_->call(critic => context => $context)->verdict }
          @gws[ 0, 0, 1 ] ],
      [ 200, $AWAY, '403 SessionHalted' ], 'the server has made the halt';

    has from_json((mock->await('oncall'))[0]{body}),
      { reason => 'ChainCapExceeded' }, 'a webhook arrives';

    wait_until 'nothing is untold',
      sub { !$server->ask(EXISTS => '{mesh}:untold') };

    is sum0(map { scalar $_->events(type => 'session.halted') } @gws), 1,
      'and the halt is on record once';

    $server->ask('FLUSHALL');
    await_service(@gws);

    is $gws[1]->call(critic => context => $context)->verdict,
      '403 SessionHalted', 'so an emptied server does not lift it';
};

scenario 'a worker serves others while a call waits for the server' => sub {
    my $server = redis;
    my ($gw) = pair($server, 'timeout=25s');

    await_service($gw);
    $server->pause;

    my $call = $gw->begin('writer');

    is $gw->fetch(GET => '/plain')->status, 200, 'another location answers';
    ok !$call->answered, 'while the call waits';

    $server->resume;

    is $call->reply->verdict, 200, 'which is then served';
};

scenario 'refuse: what callers and operators are told' => sub {
    my $server = redis;
    my ($gw) = pair($server, '', '', located => [qw(writer critic)]);

    my $context = $gw->context_of(writer => session => 'one');

    $server->stop;

    my $reply = $gw->call(critic => context => $context);

    is $reply->verdict, $AWAY, 'a hop is refused';
    like $reply->header('Retry-After'), qr/^[1-9]/, 'with a Retry-After';
    has $reply->json, { retryable => 'true' }, 'as one to try again';
    is $gw->dispatch(context => $context)->verdict, $AWAY, 'so is a dispatch';
    is $gw->admin(POST => $_)->status, 503, "and so is $_"
      for qw(sessions/one/halt agents/critic/open);
    is $gw->fetch(POST => '/watched/')->verdict, 200, 'observe refuses nothing';

    $server->start;
    await_service($gw);

    is $gw->call(critic => context => $context)->verdict, 200,
      'neither action was taken';
};

scenario 'refuse: calls at an agent finish, and are not retried' => sub {
    my $server = redis;
    my ($gw, $other) =
      pair($server, '', 'token_budget: 100, backoff: {base: 1ms}');

    mock->plan(
        reader => 'status=503&header=Retry-After:1',
        'hold=all&status=503'
    );

    my $backing_off = $gw->begin('reader');

    $gw->await_events(1, type => 'manager.retry');

    my $failing = $gw->begin('reader');
    my $costly  = $gw->begin(
        writer => session => 'one',
        ask    => 'hold=all&header=Mesh-Tokens:100'
    );

    mock->await(reader => 2);
    mock->await('writer');
    $server->stop;
    mock->release('all');

    is $costly->reply->verdict,      200, 'a success reaches its caller';
    is $failing->reply->verdict,     503, 'so does a failure';
    is $backing_off->reply->verdict, 503, 'and one that was to be retried';
    is mock->count('reader'),        2,   'neither is';

    $server->start;
    await_service($gw, $other);

    is $other->call(writer => session => 'one')->verdict,
      '403 TokenBudgetExceeded', 'the tokens count in the cluster afterwards';
};

scenario 'refuse: a run waits for the server' => sub {
    my $server = redis;
    my ($gw) = pair($server, '', '', located => [qw(writer critic)]);

    mock->plan(writer => { hold => 'all', body => { text => 'A draft.' } });

    my $run = $gw->enter(ticket => wait => 0);

    mock->await('writer');
    $server->stop;
    mock->release('all');

    has [ ($gw->await_events(1, type => 'mesh.call.refused'))[0] ],
      [ { agent => 'critic', code => 'ClusterUnavailable' } ],
      'its next step is refused';

    $server->start;

    is $gw->await_results($run)->{status}, 'completed', 'and taken later';
    is mock->count($_), 1, "$_ is called once" for qw(writer critic);
};

scenario 'local: a gateway goes on by itself, and says so' => sub {
    my $server = redis;
    my @gws    = pair($server, 'on_error=local', 'max_chain_events: 5');
    my @hop    = (critic => context => $gws[0]->context_of('writer'));
    my $calm   = $gws[0]->context_of(writer => session => 'calm');

    $gws[0]->call(@hop) for 1 .. 2;

    is alone($gws[0], 'mesh.*'), 0, 'with the server, no event is marked';

    $server->stop;

    is_deeply $gws[0]->flood(5, @hop),
      { 200 => 3, '508 ChainCapExceeded' => 1, '403 SessionHalted' => 1 },
      'without it, the cap holds by what the gateway last heard';
    is alone($gws[0], 'mesh.call.admitted'), 3, 'admissions are marked';
    is alone($gws[0], 'session.halted'),     1, 'and so is the halt';
    is $gws[0]->admin(POST => 'sessions/calm/halt')->status, 200,
      'an operator can still act';

    $server->start;

    for my $context ($hop[-1], $calm) {
        ok wait_until(
            'the other gateway knows of it',
            sub {
                $gws[1]->call(reader => context => $context)->verdict eq
                  '403 SessionHalted';
            }
          ),
          'a halt that was made alone binds all once the server is back';
    }
};

scenario 'local: a session goes on at a gateway that never met it' => sub {
    my $server = redis;
    my @gws    = pair($server, 'on_error=local', 'max_chain_events: 3');
    my @hop    = (critic => context => $gws[0]->context_of('writer'));

    $server->stop;

    is_deeply $gws[1]->flood(2, @hop), { 200 => 2 }, 'its hops pass';

    $server->start;
    $_->await_events(1, type => 'cluster.restored') for @gws;
    wait_until 'both are back', sub {
        2 == grep { $_->get('status')->{cluster}{state} eq 'joined' } @gws;
    };

    is_deeply [ map { $gws[0]->call(@hop)->verdict } 1, 2 ],
      [ 200, '508 ChainCapExceeded' ], 'and count for all afterwards';
};

scenario 'local: what was spent alone reaches a server that was paused' => sub {
    my $server = redis;
    my @gws =
      pair($server, 'on_error=local timeout=500ms', 'max_chain_events: 5');

    await_service(@gws);

    my $context = $gws[0]->context_of(writer => session => 'one');

    $server->pause;

    is_deeply $gws[0]->flood(6, critic => context => $context),
      { 200 => 5, '508 ChainCapExceeded' => 1 }, 'the hops are spent alone';

    $server->resume;

    ok wait_until(
        'the other gateway knows of it',
        sub {
            $gws[1]->call(reader => context => $context)->verdict eq
              '403 SessionHalted';
        }
      ),
      'and the halt binds the other gateway';
};

# Over HTTP/2, nginx learns at once of a caller that has gone.
sub frame ($type, $flags, $stream, $payload) {
    state %types = (HEADERS => 1, RST_STREAM => 3, SETTINGS => 4, PING => 6);

    return pack 'xnCCNa*', length $payload, $types{$type}, $flags, $stream,
      $payload;
}

# Header fields as HPACK has them, of up to 254 bytes each.
sub literals (@fields) {
    my $sized = sub ($text) {
        my $size = length $text;
        return pack('C*', $size < 127 ? $size : (127, $size - 127)) . $text;
    };

    return join '', pairmap { "\0" . $sized->($a) . $sized->($b) } @fields;
}

# Returns once nginx has dealt with the frame.
sub exchange ($connection, $frame) {
    $connection->put($frame . frame(PING => 0, 0, 'any news'));

    return $connection->take_through('any news');
}

scenario 'a caller that hangs up on its admission leaves no call' => sub {
    my $server = redis;
    my ($gw, $other) =
      pair($server, 'timeout=25s', 'session_ttl: 1s', http2 => 1);

    await_service($other);

    my $context = $gw->context_of(writer => session => 'one');

    $server->pause;

    my $caller = Test::Mesh::HTTP->new($gw->http2_port);

    $caller->put(
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" . frame(SETTINGS => 0, 0, ''));

    exchange(
        $caller,
        frame(
            HEADERS => 5,
            1,
            literals(
                ':method'      => 'POST',
                ':scheme'      => 'http',
                ':path'        => '/agents/critic/',
                ':authority'   => 'localhost',
                'mesh-context' => $context
            )
        )
    );
    exchange($caller, frame(RST_STREAM => 0, 1, pack 'N', 8));

    $server->resume;

    has [ $gw->await_events(1, type => 'mesh.call.failed') ],
      [ { agent => 'critic', code => 'CallerGone' } ], 'its call is on record';
    is mock->count('critic'), 0, 'and reached no agent';

    wait_until 'the session has ended',
      sub { $gw->get('sessions/one')->{state} eq 'ended' };

    is $other->call(critic => context => $context)->verdict,
      '403 ContextExpired', 'nothing keeps its session from ending';
};

for my $name (qw(admission settlement)) {
    scenario "a call whose $name the server missed ends there too" => sub {
        my $server = redis;
        my ($gw, $other) = pair($server, 'timeout=300ms', 'session_ttl: 1s');

        await_service($gw, $other);

        my $context = $gw->context_of(writer => session => 'one');
        my @hop     = (critic => context => $context, ask => 'hold=all');
        my $call    = $name eq 'settlement' && $gw->begin(@hop);

        mock->await('critic') if $call;
        $server->pause;

        is $gw->call($call ? 'writer' : @hop)->verdict, $AWAY, 'it is away';

        mock->release('all');
        $call->reply if $call;
        $server->resume;
        await_service($gw, $other);

        # There is no edge to the reader, so asking spends nothing.
        ok wait_until(
            'the session has ended',
            sub {
                $other->call(reader => context => $context)->verdict eq
                  '403 ContextExpired';
            }
          ),
          'its session ends, for the other gateway too';
    };
}

scenario 'a reload waits for a step that is under way' => sub {
    my $server = redis;
    my ($gw, $other) =
      pair($server, 'timeout=25s', 'circuit_breaker: {failure_threshold: 1}');

    await_service($other);

    my $call = $gw->begin(writer => ask => 'stream=all&cut');

    $call->await(qr/data:/);
    $server->pause;
    mock->release('all');

    ok !$call->reply->whole, 'a stream breaks off while the server is paused';
    ok $gw->reload,          'and its worker is told to leave';

    $server->resume;
    $gw->await_events(1, type => 'breaker.opened');

    is $other->call('writer')->verdict, '503 CircuitOpen', 'the failure counts';
};

done_testing;

# Each call is one span, and a collector's troubles stay its own.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use List::Util       qw(max sum uniq);
use Test::Mesh::Util qw(free_port);

my $TRACE = '0123456789abcdef' x 2;
my $OTHER = 'f' x 32;
my $SPAN  = '1122334455667788';

my $POLICY = <<~'YAML';
    name: shop
    entry_points: [{name: plan, target: planner}]
    mesh: {backoff: {base: 1ms}}
    manager: {coordination_rules: {max_retries: 2}}
    agents:
      planner: {can_call: [reader, writer, payer]}
      reader: {idempotent: true, can_call: [critic]}
      writer: {idempotent: true, fallback: [{agent: small}]}
      payer: {idempotent: true, fallback: [{response: {text: Sorry.}}]}
      small: {path: /agents/small/}
      critic: {}
    YAML

sub traced (%settings) {
    return gateway(policy => $POLICY, hooks => ['otlp'], %settings);
}

sub sent_as ($trace, $flags = '01') {
    return (headers =>
          [ traceparent => "00-$trace-$SPAN-$flags", tracestate => 'shop=1' ]);
}

# Adds the attributes as plain members.
sub flatten ($item) {
    $item->{ $_->{key} } = (values $_->{value}->%*)[0]
      for $item->{attributes}->@*;

    flatten($_) for ($item->{events} // [])->@*;

    return $item;
}

sub resource_of ($request) {
    return from_json($request->{body})->{resourceSpans}[0];
}

sub spans () {
    return map { flatten($_) }
      map      { resource_of($_)->{scopeSpans}[0]{spans}->@* }
      grep     { defined $_->{body} } mock->received('otlp');
}

# A worker that leaves sends what it has, so nothing more can come.
sub all_spans ($gw) {
    $gw->stop;
    return spans;
}

# Both return each call as "ID<PARENT".
sub edges_of_tree ($nodes, $parent) {
    return map {
        ("$_->{call}<$parent", edges_of_tree($_->{children}, $_->{call}))
    } @$nodes;
}

sub edges_of_spans (@spans) {
    return map { "$_->{spanId}<" . ($_->{parentSpanId} // '') } @spans;
}

scenario 'the spans form the tree of the session' => sub {
    my $gw      = traced(workers => 2);
    my $context = $gw->context_of(planner => session => 'one', sent_as($TRACE));
    my @hop     = (context => $context);

    mock->plan(writer => 'status=503');
    mock->plan(payer  => 'status=500');
    mock->plan(reader => 'status=503', 'call=critic');

    is $gw->call(reader => @hop, body => 'a secret')->status, 200,
      'a hop with no traceparent is retried';
    is $gw->call(writer => @hop, sent_as($OTHER))->header('Mesh-Degraded'),
      'small', 'one in another trace falls back';
    is $gw->call(payer => @hop, sent_as($TRACE))->header('Mesh-Degraded'),
      'response', 'one gets a fixed reply';
    is $gw->call(critic => @hop)->status, 403, 'and one is refused';

    mock->plan(writer => '');
    $gw->post('dead-letters/1/replay', { force => \1 });

    my $tree  = $gw->settle->get('sessions/one')->{tree};
    my @spans = all_spans($gw);

    is scalar @spans, 8, 'each call has a span, the replay too';
    is_deeply [ sort(edges_of_spans(@spans)) ],
      [ sort(edges_of_tree($tree, $SPAN)) ], 'under that of its parent';
    is_deeply [ uniq map { $_->{traceId} } @spans ], [$TRACE], 'in one trace';

    my %span = map {
        join(' ', grep { defined } $_->@{qw(gen_ai.agent.name mesh.rule)},
            $_->{'mesh.code'}) => $_
    } @spans;

    has $span{reader},
      {
        name                        => 'invoke_agent reader',
        kind                        => 3,
        status                      => undef,
        links                       => undef,
        'gen_ai.operation.name'     => 'invoke_agent',
        'gen_ai.provider.name'      => 'http',
        'gen_ai.conversation.id'    => 'one',
        'http.response.status_code' => 200,
        'mesh.call'                 => $span{reader}{spanId},
        'mesh.caller'               => 'planner',
        'mesh.depth'                => 2,
        'mesh.decision'             => 'continue',
        'mesh.attempts'             => 2,
        'mesh.breaker'              => 'closed',
        events                      => [
            {
                'mesh.attempt'              => 1,
                'error.type'                => 'AgentError',
                'http.response.status_code' => 503
            }
        ],
      },
      'a failed attempt is an event';
    has $span{'writer AgentError'},
      {
        status             => { code => 2 },
        links              => [ { traceId => $OTHER, spanId => $SPAN } ],
        'error.type'       => 'AgentError',
        'mesh.decision'    => 'degrade',
        'mesh.degraded'    => 'small',
        'mesh.dead_letter' => 1,
        events             => [ map { { 'mesh.attempt' => $_ } } 1 .. 3 ],
      },
      'a failure names what stood in, and links to the span that called';
    has $span{'small fallback'}, { status => undef, 'mesh.attempts' => 1 },
      'which has a span of its own';
    has $span{'payer AgentError'}, { 'mesh.degraded' => 'response' },
      'a fixed reply is named';
    has $span{'writer replay'}, { status => undef, 'mesh.dead_letter' => 1 },
      'a replay names its letter';
    has $span{'critic RouteNotAllowed'},
      {
        'error.type'    => 'RouteNotAllowed',
        'mesh.decision' => 'refuse',
        'mesh.attempts' => 0
      },
      'a refusal says why';

    my @posts = mock->received('otlp');

    is flatten(resource_of($posts[0])->{resource})->{'service.name'}, 'shop',
      'the service is the mesh';
    unlike join('', map { $_->{body} } @posts), qr/secret|key-of|\Q$context/,
      'no body or credential goes out';

    my $seen = sub ($agent) {
        return [ (mock->received($agent))[0]{headers}
              ->@{qw(traceparent tracestate)} ];
    };

    is_deeply $seen->('planner'),
      [ "00-$TRACE-$span{planner}{spanId}-01", 'shop=1' ],
      'an agent goes on from the span of its call';
    is_deeply $seen->('payer'),
      [ "00-$TRACE-$span{'payer AgentError'}{spanId}-01", 'shop=1' ],
      'also on a hop';
    is_deeply $seen->('writer'),
      [ "00-$TRACE-$span{'writer AgentError'}{spanId}-01", undef ],
      'without the state of another trace';
};

scenario 'an unsampled trace is passed on, and not exported' => sub {
    my $gw = traced;

    $gw->call(planner => ask => 'call=reader', sent_as($TRACE, '00'));

    like $_, qr/^00-$TRACE-[0-9a-f]{16}-00$/, 'an agent is told'
      for map { mock->headers($_, 'traceparent') } qw(planner reader);

    my $call = $gw->call('planner')->header('Mesh-Call');

    is_deeply [ edges_of_spans(all_spans($gw)) ], ["$call<"],
      'a call that starts a trace is exported';
};

scenario 'repeats and observed calls have spans, and free ones none' => sub {
    my $gw = traced(server => <<~'CONF');
        location = /agents/critic/ {
            mesh_agent critic;
            mesh_mode observe;
            proxy_pass http://mock;
        }
        CONF

    $gw->call(planner => once => 'k', session => 'one') for 1, 2;
    $gw->call('critic');
    $gw->call(planner => method => 'OPTIONS');

    has [ all_spans($gw) ],
      [
        { 'mesh.attempts' => 1, 'mesh.repeat' => undef },
        { 'mesh.attempts' => 0, 'mesh.repeat' => 'true', status => undef },
        {
            'mesh.code'     => 'NotAnEntryPoint',
            'mesh.enforced' => 'false',
            status          => undef
        },
      ],
      'the spans';
};

scenario 'a tool call is named, with the tokens that it cost' => sub {
    my $gw = traced(server => <<~'CONF');
        location = /agents/planner/mcp {
            mesh_agent planner protocol=mcp;
            proxy_pass http://mock;
        }
        CONF

    my $rpc = sub ($method, %params) {
        return $gw->call(
            planner => path => 'mcp',
            body    => {
                jsonrpc => '2.0',
                id      => 'r' x 500,
                method  => $method,
                params  => \%params
            }
        );
    };

    mock->plan(
        planner => { body => { jsonrpc => '2.0', id => 1, result => {} } },
        { body => { jsonrpc => '2.0', id => 1, result => { content => [] } } },
        { body => { usage => { prompt_tokens => 7, completion_tokens => 5 } } }
    );

    $rpc->('tools/list');
    $rpc->('tools/call', name => 'look "up"', arguments => {});
    $gw->call('planner');

    has [ all_spans($gw) ],
      [
        {
            name                    => 'execute_tool look "up"',
            'gen_ai.operation.name' => 'execute_tool',
            'gen_ai.provider.name'  => 'mcp',
            'gen_ai.tool.name'      => 'look "up"',
            'mcp.method.name'       => 'tools/call',
            'jsonrpc.request.id'    => 'r' x 128,
        },
        {
            'gen_ai.usage.input_tokens'  => 7,
            'gen_ai.usage.output_tokens' => 5,
            'mesh.tokens'                => 12
        },
      ],
      'and a request that starts no work has no span';
};

scenario 'a batch is sent again only if that may help' => sub {
    my $gw = traced;

    mock->plan(otlp => 'status=503', 'status=400', '');

    my $open = $gw->begin('planner');

    $open->reply;

    my @posts = mock->await(otlp => 2);

    is $posts[1]{body}, $posts[0]{body}, 'after a 503, with the caller still on';

    my $call = $gw->call('planner')->header('Mesh-Call');

    has [ all_spans($gw) ], [ {}, {}, { spanId => $call } ], 'not after a 400';
};

scenario 'a call that outlasts a reload is exported' => sub {
    my $gw   = traced;
    my $call = $gw->begin(planner => ask => 'hold=work');

    mock->await('planner');

    $gw->reload(
        sub {
            wait_until 'the worker is leaving',
              sub { $gw->error_log =~ /gracefully shutting down/ };
            mock->release('work');
        }
    );

    my $id = $call->reply->header('Mesh-Call');

    has [ all_spans($gw) ], [ { spanId => $id, status => undef } ], 'its span';
};

scenario 'a hung collector holds up no call, and costs a fixed room' => sub {
    my $gw = traced;

    mock->plan(otlp => 'hold=collector');

    is_deeply $gw->flood(6000, 'critic'), { '403 NotAnEntryPoint' => 6000 },
      'calls are answered';
    is $gw->call('planner')->status, 200, 'and passed on';

    # A batch that has timed out comes again, under the same id.
    my $batches = sub { scalar uniq mock->headers(otlp => 'webhook-id') };

    is $batches->(), 1, 'with one batch in flight';
    is scalar(() = $gw->error_log =~ /mesh: spans are/g), 1,
      'the trouble is logged once';

    mock->release('collector');
    wait_until 'it has caught up', sub { $batches->() >= 16 };
    $gw->stop;

    my @sizes = mock->headers(otlp => 'content-length');

    is $batches->(), 16, 'what was kept is sent when it recovers';
    cmp_ok max(@sizes), '<=', 256 * 1024, 'in batches of a bounded size';
    cmp_ok sum(@sizes), '>',  4_000_000,  'which are full';
};

scenario 'a dead collector is tried now and then' => sub {
    my $gw = gateway(policy => $POLICY, server => <<~"CONF");
        location = /otlp {
            internal;
            mesh_connection otlp;
            proxy_pass http://127.0.0.1:${\ free_port }/v1/traces;
        }
        CONF

    is_deeply $gw->flood(1000, 'critic'), { '403 NotAnEntryPoint' => 1000 },
      'calls are answered';

    wait_until 'it has been tried again',
      sub { (() = $gw->error_log =~ /connect\(\) failed/g) >= 2 };

    is $gw->call('planner')->status, 200, 'and passed on';

    $gw->stop;

    is scalar(() = $gw->error_log =~ /spans are not exported/g), 1,
      'the gateway says so once, and does not wait for it to stop';
};

done_testing;

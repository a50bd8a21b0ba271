# A step's call: what its agent is sent, how it passes the gate, and what its
# run is told of it.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;

use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(module_file);

sub location ($agent, $protocol = 'http', $more = '') {
    return <<~"CONF";
        location ^~ /agents/$agent/ {
            mesh_agent $agent protocol=$protocol;
            proxy_pass http://mock;
            $more
        }
        CONF
}

sub result ($reply) { return $reply->json->{results}[0] }

# Starts an entry, and returns its reply once it waits for a person.
sub pause ($gw, $name, %o) {
    my $reply = $gw->enter($name, %o, wait => 0);

    $gw->await_run($reply, 'paused');

    return $reply;
}

sub rpc ($result) { return { jsonrpc => '2.0', id => 1, result => $result } }

scenario 'a step is a hop of its run, with no credentials' => sub {
    my $gw = mesh <<~'YAML';
        agents:
          first: {can_call: [second]}
          second: {}
        YAML

    my $trace = 'a' x 32;

    answers first => { n => 1 };

    my $reply = $gw->enter(
        first   => key => 'ada',
        headers => [
            traceparent        => "00-$trace-${\ ('b' x 16) }-01",
            'X-Correlation-ID' => 'order-7',
            Authorization      => 'Bearer secret',
        ]
    );
    my ($one, $two) = map { $_->{headers} } mock->received;

    has $two,
      {
        'content-type'     => 'application/json',
        'mesh-caller'      => 'first',
        'mesh-depth'       => 2,
        'mesh-session'     => $reply->json->{session},
        'x-correlation-id' => 'order-7',
        traceparent        => qr/^00-$trace-/,
        'idempotency-key'  => qr/^mesh-[0-9a-f]{32}$/,
      },
      'its headers';
    isnt $one->{'idempotency-key'}, $two->{'idempotency-key'}, 'a key each';
    is_deeply [ grep { /authorization|api-key/ } keys %$one, keys %$two ], [],
      "none of the caller's credentials";
    is_deeply [ map { $_->{run} } $gw->settle->events(type => 'mesh.call.*') ],
      [ ($reply->json->{run}) x 4 ], "its calls' events name the run";
};

scenario 'an output never carries the context on' => sub {
    my $gw = mesh "agents:\n  first: {}\n";

    mock->plan(first => { show => 'mesh-context' });

    my $body = result($gw->enter('first'))->{body};
    my ($context) = mock->headers(first => 'mesh-context');

    like $body, qr/^mesh-context: /, 'the agent showed it';
    is index($body, $context), -1, 'and it is blotted out';
};

scenario 'handoff_root' => sub {
    my $gw = mesh <<~'YAML';
        agents:
          first: {can_call: [{agent: second, condition: "n == 1"}, third]}
          second: {handoff_root: params.input}
          third: {handoff_root: input}
        YAML

    mock->plan(first => { body => { n => 1 } }, { body => 'plain "text"' });
    $gw->enter('first') for 1, 2;

    is_deeply handoffs('second'), [ { params => { input => { n => 1 } } } ],
      'the payload lies there, where the condition reads it';
    is_deeply handoffs('third')->[1], { input => 'plain "text"' },
      'what is no JSON, as a string';
};

scenario 'A2A' => sub {
    my $gw = gateway(
        located => ['last'],
        server  => location(new => 'a2a') . location(old => 'a2a'),
        policy  => <<~'YAML');
        agents:
          new: {can_call: [{agent: old, condition: "n == 1"}]}
          old: {a2a_version: "0.3", can_call: [last]}
          last: {}
        YAML

    my $task = sub ($state) {
        my %task = (
            status    => { state => $state },
            artifacts => [ { parts => [ { data => { n => 1 } } ] } ],
        );

        return rpc({ task => \%task });
    };

    answers
      new => $task->('TASK_STATE_COMPLETED'),
      old => rpc(
        { kind => 'message', parts => [ { kind => 'text', text => 'Hi' } ] });

    is outline($gw->enter(new => body => { q => 'x' })), 'completed: last 200',
      'a run through both versions';

    my ($new, $old) = map { handoffs($_)->[0] } qw(new old);

    is_deeply [ map { mock->headers($_ => 'a2a-version') } qw(new old) ],
      [ '1.0', '0.3' ], 'each is told its version';
    is "$new->{method} $old->{method}", 'SendMessage message/send', 'methods';
    is_deeply $new->{params}{message}{parts}, [ { data => { q => 'x' } } ],
      'one data part';
    is_deeply $old->{params}{message}{parts},
      [ { kind => 'data', data => { n => 1 } } ], "with the task's output";
    ok $old->{params}{configuration}{blocking}, '0.3 is asked to block';
    is_deeply handoffs('last'), [ { text => 'Hi' } ], "a message's output";

    $gw->enter(old => body => '[1]');
    is_deeply handoffs('old')->[1]{params}{message}{parts},
      [ { kind => 'text', text => '[1]' } ], 'what is no object goes as text';

    for (
        [ TASK_STATE_INPUT_REQUIRED => 'CallRejected' ],
        [ TASK_STATE_FAILED         => 'AgentError' ]
      )
    {
        answers new => $task->($_->[0]);
        has result($gw->enter('new')), { agent => 'new', error => $_->[1] },
          "$_->[0] is a failure";
    }
};

scenario 'a review that reads a filled-in field fires' => sub {
    my $gw = mesh <<~'YAML';
        agents:
          first: {yields: {amount: number, note: string}, can_call: [pay]}
          pay: {review: [{when: "amount > 100"}]}
        YAML

    answers first => { amount => 5 };
    is outline($gw->enter('first')), 'completed: pay 200',
      'not for another field';

    answers first => { note => 'x' };

    my $reply = pause $gw, 'first';
    my $item  = $gw->await_item(kind => 'pause');

    like $gw->admin(GET => "inbox/$item->{id}")->body,
      qr/that the gateway filled in/, 'the item says why';
    is $item->{run}, $reply->json->{run}, 'and names the run';
    is mock->count('pay'), 1, 'the step waits';

    $gw->decide($item, 'approve');
    is outline($gw->await_results($reply)), 'completed: pay 200', 'approved';
    is_deeply handoffs('pay')->[1], { amount => 0, note => 'x' }, 'as filled';
};

scenario 'each step has an item of its own, which only it uses' => sub {
    my $gw = mesh <<~'YAML';
        agents:
          pay: {review: [{pattern: queue}]}
        YAML

    my @replies = map { pause $gw, 'pay', session => 's' } 1 .. 3;
    my @items   = $gw->await_inbox(3, kind => 'queue');

    $gw->decide($items[0], 'approve');
    $gw->decide($items[1], 'approve', correction => { amount => 2 });
    $gw->decide($items[2], 'reject');

    is_deeply [ map { outline($gw->await_results($_)) } @replies ],
      [ ('completed: pay 200') x 2, 'failed: pay ReviewRejected' ],
      'each follows its own decision';
    is_deeply [ sort map { $_->{body} } mock->received ],
      [ '{"amount":2}', '{}' ], 'and the inbox delivers nothing besides';
};

scenario "an approved step that is in doubt goes again on a person's word" =>
  sub {
    my $gw = mesh "agents:\n  pay: {review: [{pattern: pause}]}\n";

    mock->plan(pay => { hold => 'go' }, {});

    my $reply = pause $gw, 'pay';

    $gw->decide($gw->await_item(kind => 'pause'), 'approve');
    mock->await('pay');
    $gw->kill_worker(mock->headers(pay => 'x-worker'));
    $gw->decide($gw->await_item(kind => 'escalation'), 'approve');

    is outline($gw->await_results($reply)), 'completed: pay 200', 'it passes';
    is_deeply [ values tally(mock->headers(pay => 'idempotency-key'))->%* ],
      [2], 'with the same key';
    is scalar $gw->inbox(kind => 'pause'), 1, 'and is not reviewed anew';
  };

scenario "a step's ticket lets no direct call pass" => sub {
    my $gw = mesh <<~'YAML';
        agents:
          first: {can_call: [pay]}
          pay: {review: [{pattern: queue}]}
        YAML

    my $reply  = $gw->dispatch(context => $gw->context_of('first'));
    my $ticket = result($reply)->{ticket};
    my $direct = $gw->call(pay => body => {}, ticket => $ticket);

    is $direct->status, 202, 'which is queued';
    isnt $direct->header('Mesh-Ticket'), $ticket, 'under an item of its own';
};

scenario 'a handover waits, and goes on when it is approved' => sub {
    my $gw = mesh "agents:\n  pay: {review: [{pattern: handover}]}\n";

    my $reply = pause $gw, 'pay';

    $gw->decide($gw->await_item(kind => 'handover'), 'approve');
    is outline($gw->await_results($reply)), 'completed: pay 200', 'it passes';
};

scenario 'a person needs no location, nor need any agent have one' => sub {
    my $gw = unstarted_gateway(policy => <<~'YAML');
        agents:
          boss: {agent_type: human}
        YAML

    $gw->configure(
        main   => 'load_module ' . module_file . ';',
        listen => '127.0.0.1:' . $gw->port,
        http   => 'mesh_policy mesh.yaml; mesh_store store;',
        server => 'location /admin/ { mesh_admin admin.tokens; }'
          . 'location /agent-api/ { mesh_api; }'
          . 'location / { return 403; }',
    );
    $gw->start;

    my $reply = pause $gw, 'boss', body => { text => 'x' x 100_000 };

    $gw->decide($gw->await_item(kind => 'question'), 'yes');
    has $gw->await_results($reply)->{results}[0]{body},
      { human_decision => 'yes' }, 'the answer is the output';
};

scenario 'on_exhausted leads a loop to a person, whose edges apply' => sub {
    my $gw = mesh <<~'YAML';
        agents:
          writer:
            can_call: [{agent: writer, max_traversals: 1, on_exhausted: boss}]
          boss: {agent_type: human, can_call: [press]}
          press: {}
        YAML

    answers writer => {};

    my $reply = pause $gw, 'writer';

    $gw->decide($gw->await_item(kind => 'question'), 'print');
    is outline($gw->await_results($reply)), 'completed: press 200', 'it leaves';
    is reached, 'writer writer press', 'having looped once';
};

scenario "a stand-in's approval is not the first agent's" => sub {
    my $gw = mesh <<~'YAML';
        agents:
          big: {fallback: [{agent: small}], can_call: [last]}
          small: {review: [{pattern: pause}]}
          last: {}
        YAML

    $gw->post('agents/big/open');

    my $reply = pause $gw, 'big';
    my $item  = $gw->await_item(kind => 'pause');

    $gw->decide($item, 'approve');
    is outline($gw->await_results($reply)), 'completed: last 200',
      "the edges are still the first agent's";
    is reached, 'small last', 'the one that was approved had it';

    my @admitted = $gw->settle->events(type => 'mesh.call.admitted');

    is_deeply [ map { $_->{agent} } grep { $_->{item} } @admitted ], ['small'],
      'and alone used the item';
};

scenario 'fallbacks and dead letters' => sub {
    my $gw = mesh <<~'YAML';
        manager: {coordination_rules: {max_retries: 0}}
        agents:
          big: {idempotent: true, fallback: [{agent: small}]}
          canned: {fallback: [{response: {text: later}}]}
          bare: {}
          small: {}
        YAML

    mock->plan($_ => { status => 500, body => { why => 'x' } })
      for qw(big canned bare);
    answers small => { text => 'small' };

    has result($gw->enter('big')),
      { agent => 'big', degraded => 'small', body => { text => 'small' } },
      'an agent';
    has result($gw->enter('canned')),
      { status => 200, degraded => 'response', body => { text => 'later' } },
      'a response';

    my $reply  = $gw->enter('bare');
    my $result = result $reply;

    has $result,
      { status => 500, error => 'AgentError', body => { why => 'x' } },
      "or the agent's own failure";
    has $gw->get("dead-letters/$result->{dead_letter}"),
      { agent => 'bare', run => $reply->json->{run} }, 'which is kept';
};

scenario 'only a 2xx is a success' => sub {
    my $gw = mesh "agents:\n  first: {}\n";

    mock->plan(first => { status => 302 }, { cut => 1 }, { status => 204 });

    has result($gw->enter('first')), $_, $_->{error} // 'no content'
      for { status => 302, error => 'CallRejected' },
      { error  => 'ReplyCutOff' },
      { status => 204, error => undef };
};

scenario 'a reply that breaks off names its dead letter' => sub {
    my $gw = mesh "agents:\n  first: {}\n";

    mock->plan(first => { cut => 1 });

    my $result = result $gw->enter('first');

    has $gw->get("dead-letters/$result->{dead_letter}"),
      { call => $result->{call}, last_error => { code => 'ReplyCutOff' } },
      'which is of that call';
};

scenario "steps count in their run's turn" => sub {
    my $gw = mesh <<~'YAML';
        mesh: {chain_scope: turn, max_chain_events: 1}
        agents:
          first: {can_call: [second]}
          second: {}
        YAML

    mock->plan(first => { hold => 'go' }, {});

    my $earlier = $gw->begin_run('entry/first', session => 's');

    mock->await('first');
    is outline($gw->enter(first => session => 's')), 'completed: second 200',
      'a later turn spends its one hop';

    mock->release('go');
    is outline($earlier->reply), 'completed: second 200', 'and so does this';
};

scenario 'token budgets' => sub {
    my $gw = mesh <<~'YAML';
        mesh: {token_budget: 100}
        agents:
          first: {can_call: [second]}
          second: {}
        YAML

    answers first => { usage => { total_tokens => 100 } };

    is outline($gw->enter('first')), 'failed: second TokenBudgetExceeded',
      "a step's tokens are the session's";
};

scenario "a dispatch's failure excuses its caller" => sub {
    my $gw = mesh <<~'YAML';
        mesh: {circuit_breaker: {failure_threshold: 1}}
        agents:
          first: {can_call: [second]}
          second: {}
        YAML

    mock->plan(second => { status => 400 });

    my $call = $gw->begin(first => ask => 'hold=go&status=500');

    mock->await('first');
    $gw->dispatch(context => mock->headers(first => 'mesh-context'));
    mock->release('go');

    is $call->reply->status, 500, 'it fails in turn';
    is $gw->settle->breaker('first')->{state}, 'closed', 'and is not blamed';
};

scenario 'observe refuses no step' => sub {
    my $gw = mesh <<~'YAML', agents => 'mesh_mode observe;';
        mesh: {max_call_depth: 1}
        agents:
          first: {can_call: [second]}
          second: {review: [{pattern: pause}]}
        YAML

    is outline($gw->enter('first')), 'completed: second 200', 'it goes on';
    is_deeply [ map { $_->{code} }
          $gw->settle->events(type => 'mesh.call.refused') ],
      ['CallDepthExceeded'], 'with the refusal on record';
};

scenario 'NotDispatchable' => sub {
    my $gw = gateway(server => location(tools => 'mcp'), policy => <<~'YAML');
        agents:
          vague: {}
          tools: {}
          found: {path: /agents/found/run, compensate: vague}
        YAML

    has result($gw->enter($_->[0])),
      { error => 'NotDispatchable', detail => $_->[1] }, $_->[0]
      for [ vague => qr/give it a "path"/ ], [ tools => qr/speaks MCP/ ];

    is outline($gw->enter('found')), 'completed: found 200', 'a path will do';
    is reached,                      'found',                'nobody else';
    like $gw->error_log . $gw->stderr,
      qr/mesh\.yaml:2:\d+: agent "vague" cannot be called to compensate: give/,
      'the load warns of one that only the gateway calls';
};

scenario 'nginx may turn a step away before its gate' => sub {
    my $gw = mesh "agents:\n  first: {}\n",
      agents => 'client_max_body_size 1k;';

    has result($gw->enter(first => body => { text => 'x' x 2000 })),
      { status => 413, detail => qr/client_max_body_size/, body => undef },
      'the detail says where to look';
};

scenario 'ReplyTooLarge' => sub {
    my $gw = gateway(
        server => location(first => 'http', 'mesh_body_limit 300k;'),
        policy => "agents:\n  first: {}\n"
    );

    mock->plan(first => map { { body => { n => 1 }, size => $_ } } 307_200,
        307_201);

    has result($gw->enter('first')), { body => { n => 1 } }, 'at the limit';
    has result($gw->enter('first')),
      { error => 'ReplyTooLarge', detail => qr/mesh_body_limit/ }, 'past it';
};

scenario 'chain_completion_timeout' => sub {
    my $gw = mesh <<~'YAML';
        manager: {chain_completion_timeout: 300ms}
        agents:
          direct: {}
          step: {}
        YAML

    mock->plan($_ => { hold => 'go' }) for qw(direct step);

    my @calls = ($gw->begin('direct'), $gw->begin_run('entry/step'));
    my @late  = $gw->await_events(2, type => 'manager.chain.incomplete');

    is_deeply [ sort map { $_->{agent} } @late ], [qw(direct step)],
      'each is flagged by name';

    mock->release('go');
    is_deeply [ map { $_->reply->status } @calls ], [ 200, 200 ], 'and goes on';
    is_deeply [ $gw->escalations ], [ ('ChainIncomplete') x 2 ],
      'with one escalation each';
};

done_testing;

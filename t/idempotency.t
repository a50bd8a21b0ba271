# A call that is sent again under its Idempotency-Key is not done again.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use List::Util       qw(uniq);
use Test::Mesh::Util qw(chunks free_port read_file);

my @PAY = (payer => once => 'pay-1', body => { amount => 90 });

sub policy ($mesh = '') {
    return <<~"YAML";
        mesh:
          backoff: {base: 1ms, max: 5s}
          circuit_breaker: {failure_threshold: 99}
          $mesh
        agents:
          planner: {can_call: [payer, reader]}
          clerk: {can_call: [payer]}
          reader: {idempotent: true}
          payer: {}
        YAML
}

# "200 first", and for a reply from the store "200 first again".
sub told ($reply) {
    return $reply->verdict if $reply->header('Mesh-Error');

    return join ' ', $reply->status, $reply->body,
      ($reply->header('Idempotent-Replayed') // '') eq 'true' ? 'again' : ();
}

# Each request that reaches one of these agents gets the next number.
sub numbered (@agents) {
    mock->plan($_, map { "body=$_" } 1 .. 20) for @agents;
    return;
}

scenario 'a repeated key gets the stored reply' => sub {
    my $gw = gateway(policy => policy, workers => 2);

    mock->plan(
        payer => {
            status => 201,
            body   => { receipt => 'kept-under-seal' },
            header => [ 'Location: /payments/7', 'X-Note: a', 'X-Note: b' ]
        },
        'status=500'
    );

    my ($first, @repeats) = map { $gw->call(@PAY, session => 'one') } 1 .. 6;

    is told($first), '201 {"receipt":"kept-under-seal"}', 'the first is done';
    is_deeply tally(map { told($_) } @repeats),
      { told($first) . ' again' => 5 },
      'the others get its reply, even straight after it';
    is $repeats[0]->header($_), $first->header($_), "with its $_"
      for qw(Content-Type Content-Length Location X-Note Mesh-Session);
    is mock->count,                       1, 'and reach no agent';
    is $gw->get('sessions/one')->{calls}, 1, 'or spend anything';
    is $gw->call(@PAY, session => 'two')->header('Mesh-Session'), 'two',
      'a key holds across sessions';

    $gw->stop;

    my $files = join '', map { read_file($_) } glob $gw->root . '/store/*';

    ok index($files, 'payer') >= 0,          'the store is on disk';
    ok index($files, 'kept-under-seal') < 0, 'and the reply is sealed in it';
};

scenario '409 while the first is running' => sub {
    my $gw = gateway(policy => policy, workers => 2);

    mock->plan(payer => 'hold=first&body=paid');

    my $first = $gw->begin(@PAY);

    mock->await('payer');

    my $reply = $gw->call(@PAY);

    is $reply->verdict, '409 IdempotencyKeyInUse', 'a second is refused';
    has $reply->json, { retryable => 'true' }, 'for now';
    like $reply->header('Retry-After'), qr/^[1-9]\d*$/, 'with a time';
    is $gw->call(@PAY, body => 'other')->verdict, '422 IdempotencyKeyReused',
      'another request is refused for good';

    mock->release('first');

    is told($first->reply),   '200 paid',       'the first is undisturbed';
    is told($gw->call(@PAY)), '200 paid again', 'and then its reply is there';
    is mock->count,           1,                'one payment';
};

scenario '422 for another request under the same key' => sub {
    my $gw = gateway(policy => policy);

    numbered('payer');
    $gw->call(@PAY);

    for my $change (
        [ body   => { amount => 91 } ],
        [ body   => '' ],
        [ method => 'PUT' ],
        [ path   => 'refund' ],
        [ ask    => 'currency=eur' ],
      )
    {
        my $reply = $gw->call(@PAY, @$change);

        is $reply->verdict, '422 IdempotencyKeyReused', "another $change->[0]";
        is $reply->header('x-should-retry'), 'false',   'is not to be retried';
    }

    is told($gw->call(@PAY, headers => [ 'User-Agent' => 'other' ])),
      '200 1 again', 'other headers make no other request';
    is told($gw->call(@PAY, once => 'pay-2')), '200 2', 'another key is new';
    is told($gw->call(@PAY, once => undef)), "200 $_", 'and so is none'
      for 3, 4;
};

scenario 'which replies are stored, and which free the key' => sub {
    my $gw = gateway(policy => policy, server => <<~"CONF");
        location ^~ /agents/payer/down {
            mesh_agent payer;
            proxy_pass http://127.0.0.1:${\ free_port };
        }
        CONF

    my $repeat = sub ($agent, $status) {
        my @call = ($agent, once => "key-$status");

        mock->plan($agent => "status=$status&body=first");
        $gw->call(@call);
        mock->plan($agent => 'body=second');

        return told($gw->call(@call));
    };

    is $repeat->(payer => $_), "$_ first again", "$_ is stored"
      for 202, 303, 400, 404, 422;
    is $repeat->(payer => $_), '200 second', "$_ frees the key"
      for 401, 403, 408, 409, 425, 429;
    is $repeat->(reader => 503), '200 second',
      'so does the failure of an idempotent agent';
    is $repeat->(payer => 503), '503 first again',
      'but not one whose outcome is unknown';
    is scalar $gw->letters(outcome => 'unknown'), 1, 'which is one letter';

    mock->clear;
    mock->plan(payer => 'drop', '');

    is $gw->call(@PAY)->status,   502, 'an agent that hangs up may have paid';
    isnt $gw->call(@PAY)->status, 200, 'so a repeat fails too';
    is mock->count,               1,   'and does not reach it';

    $gw->call(payer => once => 'down', path => 'down');

    is told($gw->call(payer => once => 'down', body => 'new')),
      "200 payer answered\n", 'an agent that was never reached frees the key';
};

scenario 'an error_page does not make a call be done again' => sub {
    my $gw = gateway(
        policy => policy,
        agents => 'proxy_intercept_errors on; error_page 404 503 /sorry;',
        server => 'location /sorry { return 200 sorry; }'
    );

    for my $status (404, 503) {
        my @call = (payer => once => $status, ask => "status=$status");

        is told($gw->call(@call)), "$status sorry", "the page for $status";
        cmp_ok $gw->call_once_over(@call)->status, '>=', 400,
          'a repeat fails too';
    }

    is mock->count, 2, 'and reaches no agent';
};

scenario 'a refusal leaves the key free' => sub {
    my $gw = gateway(policy => policy);

    numbered('payer');
    $gw->post('agents/payer/open');

    is told($gw->call(@PAY)), '503 CircuitOpen', 'the call is refused';

    $gw->post('agents/payer/reset');

    is told($gw->call(@PAY)), '200 1', 'and later passes';
};

scenario 'a retried call stores its last reply' => sub {
    my $gw = gateway(policy => policy);

    mock->plan(payer => 'status=429&body=wait', 'body=paid', 'body=twice');

    is told($gw->call(@PAY)), '200 paid',       'the call heals';
    is told($gw->call(@PAY)), '200 paid again', 'and stays so';
};

for my $signal (qw(QUIT KILL)) {
    scenario "a stored reply outlasts a stop by $signal" => sub {
        my $gw = gateway(policy => policy);

        numbered('payer');
        $gw->call(@PAY);
        $gw->restart($signal);

        is told($gw->call(@PAY)), '200 1 again', 'it is there';
        is told($gw->call(@PAY, body => 'other')), '422 IdempotencyKeyReused',
          'with its request';
        ok $gw->reload, 'nginx reloads';
        is told($gw->call(@PAY)), '200 1 again', 'and it still is';
    };
}

for my $victim ('all of nginx', 'the worker') {
    scenario "kill -9 of $victim in the middle of a call" => sub {
        my $gw   = gateway(policy => policy);
        my @read = (reader => once => 'read-1');

        mock->plan($_ => 'hold=forever', 'body=second') for qw(payer reader);

        my @calls = ($gw->begin(@PAY), $gw->begin(@read));

        mock->await('' => 2);
        $victim =~ /all/
          ? $gw->restart('KILL')
          : $gw->kill_worker($gw->workers);

        my $reply = $gw->call_once_over(@PAY);

        is told($reply), '409 OutcomeUnknown', 'the payment may have been made';
        is $reply->header('x-should-retry'), 'false', 'asking again is no use';
        is mock->count('payer'),             1, 'and it is not made again';
        is told($gw->call_once_over(@read)), '200 second',
          'an idempotent agent is asked again';
    };
}

scenario "kill -9 at the fallback of an edge's on_exhausted" => sub {
    my $gw = gateway(located => [qw(spare payer)], policy => <<~'YAML');
        manager: {coordination_rules: {max_retries: 0}}
        agents:
          planner:
            can_call: [{agent: reader, max_traversals: 1, on_exhausted: spare}]
          reader: {idempotent: true}
          spare: {idempotent: true, fallback: [payer]}
          payer: {}
        YAML

    my @read = (reader => context => $gw->context_of('planner'));

    $gw->call(@read);

    mock->plan(spare => 'status=503');
    mock->plan(payer => 'hold=forever', 'body=second');

    my $call = $gw->begin(@read, once => 'read-1');

    mock->await('payer');
    $gw->kill_worker($gw->workers);

    is told($gw->call_once_over(@read, once => 'read-1')), '409 OutcomeUnknown',
      'the one that is not idempotent may have acted';
    is mock->count('payer'), 1, 'and is not asked again';
};

scenario 'a call in flight keeps its key across a reload' => sub {
    my $gw = gateway(policy => policy);

    mock->plan(payer => 'hold=first&body=paid');

    my $first = $gw->begin(@PAY);

    mock->await('payer');
    $gw->reload;

    is told($gw->call(@PAY)), '409 IdempotencyKeyInUse', 'a new worker refuses';

    mock->release('first');

    is told($first->reply),   '200 paid',       'the old one delivers';
    is told($gw->call(@PAY)), '200 paid again', 'and stores the reply';
};

scenario 'different callers never share a reply' => sub {
    my $gw = gateway(policy => policy);

    numbered(qw(payer reader));

    my @callers = (
        [],
        [ headers => [ Authorization => 'Bearer of-ada' ] ],
        [ headers => [ Authorization => 'Bearer of-bob' ] ],
        [ key     => 'ada' ],
        [ key     => 'bob' ],
        [ headers => [ Cookie => 'user=ada' ] ],
        map { [ context => $gw->context_of($_) ] } qw(planner clerk),
    );

    is_deeply [ map { told($gw->call(@PAY, @$_)) } @callers ],
      [ map { "200 $_" } 1 .. @callers ],
      'under one key, each has its own call';
    is_deeply [ map { told($gw->call(@PAY, @$_)) } @callers ],
      [ map { "200 $_ again" } 1 .. @callers ], 'and its own reply';
    is told($gw->call(reader => @PAY[ 1 .. $#PAY ])), '200 1',
      'and so has each agent';
};

scenario 'callers are told apart by mesh_caller, or else by address' => sub {
    my $gw = gateway(
        policy => policy,
        http   => $CALLERS,
        server => 'set_real_ip_from 127.0.0.1;'
    );

    numbered('payer');

    my $from = sub ($address, @call) {
        return told(
            $gw->call(@PAY, @call, headers => [ 'X-Real-IP' => $address ]));
    };

    is $from->('127.0.0.2', key => 'ada'), '200 1',       'a name';
    is $from->('127.0.0.3', key => 'ada'), '200 1 again', 'holds anywhere';
    is $from->('127.0.0.2', key => 'bob'), '200 2',       'another name';
    is $from->('127.0.0.2'),               '200 3',       'no name';
    is $from->('127.0.0.3'),               '200 4',       'another address';
    is $from->('127.0.0.2'),               '200 3 again', 'the same address';
};

scenario 'an orchestrator that starts over resumes where it was' => sub {
    my $gw = gateway(policy => policy('max_chain_events: 4'));

    numbered('payer');

    my $run = sub ($steps) {
        my $context = $gw->context_of(planner => session => 'order');

        return [
            map {
                told($gw->call(payer => context => $context, once => "step-$_"))
            } 1 .. $steps
        ];
    };

    is_deeply $run->(3), [ '200 1', '200 2', '200 3' ], 'it gets to step three';

    $gw->restart;

    is_deeply $run->(4), [ (map { "200 $_ again" } 1 .. 3), '200 4' ],
      'the second run does only the fourth';
    is_deeply $run->(4), [ map { "200 $_ again" } 1 .. 4 ],
      'and a third passes at the cap';
    has $gw->get('sessions/order'), { hops => 4, state => 'active' },
      'as repeats spend nothing';
};

scenario 'an agent may pass on the key that the gateway made for it' => sub {
    my $gw = gateway(policy => <<~'YAML');
        mesh: {max_chain_events: 5}
        agents:
          planner: {idempotent: true, can_call: [payer, planner]}
          clerk: {can_call: [payer]}
          payer: {}
        YAML

    my $hop_of = sub ($agent) {
        $gw->call($agent);

        my %given = (mock->received($agent))[-1]{headers}->%*;

        return (
            payer => context => $given{'mesh-context'},
            once  => $given{'idempotency-key'}
        );
    };

    my @hop = $hop_of->('planner');

    numbered('payer');

    is_deeply [ map { told($gw->call(@hop, body => $_)) } qw(rent fees rent) ],
      [ '200 1', '200 2', '200 1 again' ],
      'it covers each request of an idempotent agent';
    is told($gw->call(@hop, method => 'GET')), "200 $_", 'but a poll is fresh'
      for 3, 4;
    is_deeply $gw->flood(6, $hop_of->('clerk')),
      { 200 => 5, '508 ChainCapExceeded' => 1 },
      "another agent's repeats meet the cap";

    my %loop = (
        call  => join(',', ('planner') x 9),
        carry => 'mesh-context,idempotency-key'
    );

    is $gw->call(planner => ask => \%loop)->json->{code}, 'ChainCapExceeded',
      'and so does a loop that hands the key round';
};

scenario 'a stored reply obeys halts and routes, but no breaker' => sub {
    my $gw  = gateway(policy => policy);
    my @hop = (@PAY, context => $gw->context_of(planner => session => 'one'));

    numbered('payer');
    $gw->call(@hop);
    $gw->post('agents/payer/open');

    is told($gw->call(@hop)), '200 1 again', 'it needs no agent';
    is told($gw->call(@hop, context => 'forged')), '403 ContextInvalid',
      'but a true context';

    $gw->post('sessions/one/halt');

    is told($gw->call(@hop)), '403 SessionHalted', 'a live session';

    $gw->post('sessions/one/resume');
    $gw->change(policy => policy() =~ s/\[payer, /[/r)->reload;

    is told($gw->call(@hop)), '403 RouteNotAllowed', 'and an edge';
};

scenario 'a call with a key runs to its end if its caller hangs up' => sub {
    my $gw = gateway(policy => policy);

    mock->plan(payer => 'hold=first&body=paid', 'body=twice');

    my $first = $gw->begin(@PAY);

    mock->await('payer');
    $first->hang_up;

    is told($gw->call(@PAY)), '409 IdempotencyKeyInUse', 'it is still running';

    mock->release('first');

    is told($gw->call_once_over(@PAY)), '200 paid again', 'its reply is stored';
    is mock->count,                     1,                'one payment';
};

scenario 'many at once, on two workers' => sub {
    my $gw = gateway(policy => policy, workers => 2);

    mock->plan(payer => 'hold=all&echo');

    my @keys  = (1 .. 5) x 20;
    my @calls = map { $gw->begin(payer => once => $_, body => $_) } @keys;

    wait_until 'every caller is refused or at the agent', sub {
        mock->count + (grep { $_->answered } @calls) >= @calls;
    };

    mock->release('all');

    my @replies = map { $_->reply } @calls;

    is_deeply tally(map { told($_) } @replies),
      { '409 IdempotencyKeyInUse' => 95, map { ("200 $_" => 1) } 1 .. 5 },
      'one call passes for each key';
    cmp_ok scalar(uniq map { $_->header('X-Worker') } @replies), '>', 1,
      'though several workers served';

    @calls = map { $gw->begin(payer => once => $_, body => $_) } @keys;

    is_deeply [ map { told($_->reply) } @calls ],
      [ map { "200 $_ again" } @keys ], 'then each gets the reply of its key';
    is mock->count, 5, 'five payments';
};

scenario 'a key is forgotten after idempotency_ttl' => sub {
    my $gw = gateway(policy => policy('idempotency_ttl: 1s'));

    numbered('payer');
    $gw->call(@PAY);

    is told($gw->call(@PAY)), '200 1 again', 'it holds';

    wait_until 'it is forgotten', sub { told($gw->call(@PAY)) eq '200 2' };

    my ($first, $second) = map { $_->{time} } mock->received;

    cmp_ok $second - $first, '>', 0.95, 'for the whole of that time';
    is told($gw->call(@PAY)), '200 2 again', 'and then starts anew';
};

for my $case (
    [ 'idempotency_ttl: false', policy => policy('idempotency_ttl: false') ],
    [ observe => policy => policy, agents => 'mesh_mode observe;' ],
  )
{
    my ($name, @settings) = @$case;

    scenario "$name leaves keys to the agent" => sub {
        my $gw = gateway(@settings);

        numbered('payer');

        is told($gw->call(@PAY)), "200 $_", "call $_ is delivered" for 1, 2;
        is_deeply [ mock->headers(payer => 'Idempotency-Key') ],
          [ ('pay-1') x 2 ], 'with its key';
    };
}

scenario 'large bodies' => sub {
    my $gw   = gateway(policy => policy);
    my $body = pack 'N*', 1 .. 500_000;
    my @call = (payer => once => 'large', ask => 'echo');

    ok told($gw->call(@call, body => $body)) eq "200 $body", '2 MB each way';
    ok told(
        $gw->call(
            @call,
            body    => chunks($body),
            headers => [ 'Transfer-Encoding' => 'chunked' ]
        )
    ) eq "200 $body again", 'are the same request in chunks';
    is told($gw->call(@call, body => substr($body, 0, -1) . 'x')),
      '422 IdempotencyKeyReused', 'but not with another last byte';
    is mock->count, 1, 'one call reached the agent';
};

scenario 'bodies over mesh_body_limit are still done once' => sub {
    my $gw = gateway(policy => policy, agents => 'mesh_body_limit 64k;');

    for my $shape ('size=100000', 'size=100000&chunked') {
        my @call = (payer => once => $shape, ask => $shape);

        is length $gw->call(@call)->body, 100_000, "$shape: it is delivered";
        is told($gw->call_once_over(@call)), '409 ReplyNotKept',
          'but not stored';
    }

    is mock->count, 2, 'and neither call is done again';

    my @call = (payer => once => 'upload', body => 'x' x 100_000);

    is_deeply [ map { $gw->call(@call)->status } 1, 2 ], [ 200, 200 ],
      'a large request passes';
    is mock->count, 3, 'once';
};

scenario 'a compressed or chunked reply is stored as it came' => sub {
    my $gw = gateway(policy => policy);

    for my $shape (qw(gzip chunked status=204&body=)) {
        my ($first, $second) =
          map { $gw->call(payer => once => $shape, ask => $shape) } 1, 2;

        ok told($second) eq told($first) . ' again', $shape;
        is $second->header('Content-Encoding'),
          $first->header('Content-Encoding'), 'with its coding';
    }
};

scenario 'a stream with a key flows, and is done once' => sub {
    my $gw   = gateway(policy => policy, agents => 'proxy_buffering off;');
    my @call = (@PAY, ask => 'stream=rest');
    my $call = $gw->begin(@call);

    ok $call->await(qr/data: first/), 'its start comes before its end';
    is told($gw->call(@call)), '409 IdempotencyKeyInUse', 'it holds its key';

    mock->release('rest');

    my $whole = told($call->reply);

    is $whole, "200 data: first\n\ndata: last\n\n", 'the rest follows';
    is told($gw->call_once_over(@call)), "$whole again",
      'a repeat gets all of it';
    is mock->count, 1, 'from the store';
};

scenario 'a reply that was cut off is not stored as a success' => sub {
    my $gw = gateway(policy => policy);

    mock->plan(payer => 'cut', '');
    $gw->call(@PAY);

    cmp_ok $gw->call_once_over(@PAY)->status, '>=', 400, 'a repeat fails';
    is mock->count, 1, 'and does not reach the agent';
};

done_testing;

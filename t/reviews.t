# Calls that wait for a person: the three patterns, and no way round them.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Digest::SHA qw(sha256_hex);
use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(chunks to_json);
use Test::More;

my @LARGE = (body     => { amount => 20_000 });
my @PAY   = (payments => session => 'one', @LARGE);

# Each option is YAML for the place it names.  A hold of an hour outlasts every
# wait here, so only a decision can end it.
sub policy ($review, %o) {
    $o{$_} //= '' for qw(mesh rules edge payments);

    return <<~"YAML";
        entry_points:
          - {name: plan, target: planner}
          - {name: pay, target: payments}
        mesh:
          backoff: {base: 1ms, max: 2ms}
          $o{mesh}
        manager: {coordination_rules: {max_retries: 0, $o{rules}}}
        agents:
          planner: {can_call: [{agent: payments, $o{edge}}]}
          payments: {
            review: [{name: large, when: amount > 10000, $review}],
            $o{payments}}
        YAML
}

sub approve ($gw, %more) {
    my $item  = $gw->await_item(kind => 'pause,queue');
    my $reply = $gw->decide($item, approve => %more);

    $reply->status == 200 or die 'no approval: ', $reply->body, "\n";

    return $reply->json;
}

sub paid () {
    return [ map { $_->{body} } mock->received('payments') ];
}

scenario 'pause: a call is held until it is approved' => sub {
    my $gw =
      gateway(policy => policy('hold: 1h, priority: P1, skill: finance'));

    my @hop =
      (payments => context => $gw->context_of(planner => session => 'one'));

    is $gw->call(@hop, body => { amount => 10_000 })->verdict, 200,
      'a small amount passes';

    my $held = $gw->begin(@hop, @LARGE);
    my $item = $gw->await_item;

    has $gw->item($item->{id}),
      {
        kind     => 'pause',
        priority => 'P1',
        skill    => 'finance',
        rule     => 'large',
        reason   => qr/amount > 10000/,
        session  => 'one',
        caller   => 'planner',
        agent    => 'payments',
        handoff  => { amount => 20_000 },
      },
      'a large one is in the inbox';
    has $gw->get('sessions/one'), { state => 'paused', hops => 1, calls => 2 },
      'and has spent nothing';
    ok !$held->answered, 'its caller waits';
    is mock->count('payments'), 1, 'as does its agent';

    approve($gw);

    my $reply = $held->reply;

    is $reply->verdict . ' ' . $reply->body, "200 payments answered\n",
      "the approval brings the agent's reply";
    has [ (mock->received('payments'))[1] ],
      [
        {
            body    => '{"amount":20000}',
            headers => { 'mesh-caller' => 'planner', 'mesh-depth' => 2 }
        }
      ],
      'it was the same hop';
    has $gw->settle->get('sessions/one'),
      { state => 'active', hops => 2, calls => 3 }, 'which counts once';
    has [ grep { $_->{item} } $gw->events(type => 'mesh.call.admitted') ],
      [ { item => $item->{id}, call => $reply->header('Mesh-Call') } ],
      'and names its item';
    has [ $gw->events(type => 'human.*') ],
      [
        { type => 'human.input.requested', decision => 'pause' },
        { type => 'human.input.received',  actor    => 'ada' },
      ],
      'the record says who approved';
};

scenario 'pause: past its hold, a call has a ticket and is sent again' => sub {
    my $gw    = gateway(policy => policy('hold: 50ms'));
    my $reply = $gw->call(@PAY);

    is $reply->verdict, '409 ReviewPending', 'the hold runs out';
    has $reply->json,
      { retryable => 'true', ticket => $reply->header('Mesh-Ticket') // '?' },
      'the problem has the ticket';
    like $reply->header('Retry-After'), qr/^\d+$/, 'and says when to ask again';
    has $gw->ticket($reply),
      { kind => 'pause', status => 'pending', session => 'one' }, 'the ticket';

    is $gw->call(@PAY, body => qq({ "amount": 20000 }\n))
      ->header('Mesh-Ticket'),
      $reply->header('Mesh-Ticket'), 'the call attaches, however it is spaced';
    is scalar $gw->inbox, 1, 'so there is one item';

    approve($gw);

    is $gw->ticket($reply)->{status}, 'approved',
      'the ticket tells of approval';
    is mock->count, 0, 'the gateway does not send a paused call itself';

    mock->plan(payments => 'status=201&body=receipt', 'status=500');

    for my $time (qw(first second)) {
        my $again = $gw->call(@PAY);

        is $again->verdict . ' ' . $again->body, '201 receipt',
          "sent again a $time time";
        $gw->settle;
    }

    is_deeply paid, ['{"amount":20000}'], 'it passed once';
    unlike
      join('', map { $gw->admin(GET => $_)->body } qw(inbox inbox/1 events))
      . $gw->error_log, qr/\Q${\ $reply->header('Mesh-Ticket') }/,
      'only its caller was shown the ticket';
};

scenario 'an approval is for one call, and no other like it' => sub {
    my $gw      = gateway(policy => policy('hold: 0'));
    my $context = $gw->context_of(planner => session => 'one');
    my $ticket  = $gw->call(@PAY)->header('Mesh-Ticket');

    approve($gw);

    is $gw->call(@PAY, ticket => $ticket, body => { amount => 30_000 })
      ->verdict,
      '409 ReviewPending', 'another amount, with its ticket';

    is $gw->call(@PAY, $_->@[ 1, 2 ])->verdict, '409 ReviewPending',
      "another $_->[0]"
      for [ amount => body => { amount => 20_001 } ],
      [ field   => body    => { amount => 20_000, to => 'eve' } ],
      [ session => session => 'two' ],
      [ caller  => context => $context ],
      [ method  => method  => 'PUT' ],
      [ path    => path    => 'refund' ],
      [ query   => ask     => 'to=eve' ];

    is_deeply paid, [], 'none of them rode on it';
    is $gw->call(@PAY)->verdict, 200, 'and it is still good for its own';
};

scenario 'a rejection is final, held or sent again' => sub {
    my $gw = gateway(policy => policy('hold: 1h'));

    for my $decision (qw(reject resolve)) {
        my @call = (@PAY, session => $decision);
        my $held = $gw->begin(@call);
        my $item = $gw->await_item;

        $gw->decide($item, $decision, message => 'Not to "that" account.');

        for my $reply ($held->reply, $gw->call(@call)) {
            is $reply->verdict, '403 ReviewRejected', $decision;
            like $reply->json->{detail}, qr/Not to "that" account/,
              "with the reviewer's words";
            is $reply->header('x-should-retry'), 'false', 'and no invitation';
        }

        is $gw->decide($item, 'approve')->status, 409, 'nobody can undo it';
    }

    is_deeply [ scalar $gw->inbox, mock->count ], [ 2, 0 ],
      'two items, and no payment';
};

scenario 'what cannot be judged is reviewed' => sub {
    my $gw = gateway(
        policy => policy('hold: 0'),
        agents => 'mesh_body_limit 1k;'
    );

    my @bodies = (
        '{"amount":"20000"}',          '{"Amount":20000}',
        '{}',                          '{"amount":null}',
        '{"amount":1,"amount":20000}', '{"amount":1,"AMOUNT":20000}',
        '{"am\u006funt":20000}',       '{"amount":2e4}',
        '{"amount":[20000]}',          '{"amount":1} {"amount":20000}',
        'amount=20000',                '',
    );

    is $gw->call(@PAY, body => $_)->verdict, '409 ReviewPending', "'$_'"
      for @bodies;
    is scalar $gw->inbox, scalar @bodies, 'each has its item';
    is $gw->call(@PAY, body => sprintf '%2000s', '{"amount":1}')->verdict,
      '413 BodyTooLarge', 'what cannot be read is refused';
    is mock->count, 0, 'the agent saw none';
};

scenario 'the first review that fires applies' => sub {
    my $gw = gateway(policy => <<~'YAML');
        agents:
          payments:
            review:
              - {name: huge, when: amount > 1000, pattern: handover}
              - {name: large, when: amount > 100, pattern: queue}
              - {name: any, hold: 0}
        YAML

    $gw->call(payments => body => { amount => $_ }) for 5000, 500, 5;

    is_deeply [ map { "$_->{rule} $_->{kind}" } $gw->inbox ],
      [ 'huge handover', 'large queue', 'any pause' ], 'one item for each';
};

scenario 'a call that is refused anyway asks nobody' => sub {
    my $gw  = gateway(policy => policy('hold: 0', edge => 'condition: ok'));
    my @hop = (@PAY, context => $gw->context_of(planner => session => 'one'));

    is $gw->call(@hop)->verdict, '403 ConditionNotMet', 'a condition';

    $gw->post('sessions/one/halt');

    is $gw->call(@PAY)->verdict,           '403 SessionHalted', 'a halt';
    is scalar $gw->inbox(kind => 'pause'), 0,                   'no item';
};

scenario 'an approval does not outrank a halt' => sub {
    my $gw   = gateway(policy => policy('hold: 1h'));
    my $held = $gw->begin(@PAY);

    $gw->await_item;
    $gw->post('sessions/one/halt');
    approve($gw);

    is $held->reply->verdict, '403 SessionHalted', 'the held call is refused';
    is mock->count,           0,                   'and reaches nobody';

    $gw->post('sessions/one/resume');

    is $gw->settle->call(@PAY)->verdict, 200, 'its approval is still good';
};

scenario 'sample reviews a share' => sub {
    my $gw = gateway(policy => policy('hold: 0, sample: 0.25'));

    my $verdicts = $gw->flood(400, payments => @LARGE);
    my $sampled  = $verdicts->{'409 ReviewPending'} // 0;

    # Six standard deviations either side of 100.
    ok $sampled > 47 && $sampled < 153, "$sampled of 400";
    is_deeply [ $verdicts->{200}, mock->count ], [ (400 - $sampled) x 2 ],
      'the rest passed';
    is_deeply tally(map { $_->{priority} } $gw->inbox), { P3 => $sampled },
      'a sample is P3';
    is_deeply $gw->flood(50, payments => body => { amount => 1 }),
      { 200 => 50 },
      'it is taken of the calls that "when" picks';
};

scenario 'a sampled call cannot roll the dice again' => sub {
    my $gw = gateway(policy => policy('hold: 0, sample: 0.25'));

    my $reply = wait_until 'a call is sampled', sub {
        my $sent = $gw->call(payments => @LARGE);
        return $sent->status == 409 && $sent;
    };

    my @call = (@PAY, session => $reply->header('Mesh-Session'));

    is_deeply $gw->flood(30, @call), { '409 ReviewPending' => 30 },
      'while open';

    $gw->decide($gw->await_item, 'reject');

    is_deeply $gw->flood(30, @call), { '403 ReviewRejected' => 30 },
      'or once rejected';
};

scenario 'queue: the gateway delivers, and keeps the reply' => sub {
    my $gw = gateway(policy => policy('pattern: queue'));

    my @call = (
        @PAY,
        context => $gw->context_of(planner => session => 'one'),
        method  => 'PUT',
        path    => 'transfer',
        ask     => 'currency=EUR',
        key     => 'planner',
    );

    my $reply = $gw->call(@call);

    has [ $reply->status, $reply->json ],
      [
        202,
        {
            status  => 'queued',
            session => 'one',
            ticket  => $reply->header('Mesh-Ticket') // '?',
        }
      ],
      'the caller has a ticket at once';
    is $gw->call(@call)->json->{ticket}, $reply->json->{ticket},
      'and the same one if it asks again';
    is_deeply paid, [], 'nothing is sent yet';

    mock->plan(payments => 'status=201&body=receipt', 'status=500');

    my $item = approve($gw);

    has $gw->await_ticket($reply, 'delivered'),
      { kind => 'queue', reply => { status => 201, body => 'receipt' } },
      'after approval the ticket has the reply';
    is $gw->settle->call(@call)->body, 'receipt', 'as has a call sent again';
    has [ mock->received('payments') ],
      [
        {
            method  => 'PUT',
            target  => '/agents/payments/transfer?currency=EUR',
            body    => '{"amount":20000}',
            headers => {
                'x-api-key'    => 'key-of-planner',
                'mesh-session' => 'one',
                'mesh-caller'  => 'planner',
                'mesh-depth'   => 2,
            },
        }
      ],
      'the agent got the call as it was sent, once';
    has $gw->get('sessions/one'), { hops => 1, calls => 2 }, 'as one hop';
    has [ $gw->await_events(1, type => 'human.call.*') ],
      [ { type => 'human.call.delivered', item => $item->{id} } ], 'an event';
    has $gw->item($item->{id}), { outcome => 'done', status => 201 },
      'the item';
    unlike $gw->admin(GET => "inbox/$item->{id}")->body, qr/key-of-planner/,
      'which shows no credential';
};

scenario 'queue: what is rejected is never sent' => sub {
    my $gw = gateway(policy => policy('pattern: queue'));

    my ($bad, $good) = map { $gw->call(@PAY, body => qq({"n":$_})) } 1, 2;

    $gw->decide(1, reject => message => 'No.');
    $gw->decide(2, 'approve');
    $gw->await_ticket($good, 'delivered');

    has $gw->ticket($bad), { status => 'rejected', message => 'No.' },
      'its ticket says why';
    is_deeply paid, ['{"n":2}'], 'a later call went, and it did not';
};

scenario 'handover: a person takes the session' => sub {
    my $gw = gateway(policy => policy('pattern: handover'));

    my %reply = map { $_ => $gw->call(@PAY, session => $_) } qw(back kept);

    is $reply{back}->verdict,       '403 SessionHalted', 'the call is refused';
    is $reply{back}->json->{cause}, 'Handover',          'with the cause';
    has $gw->ticket($reply{back}),
      { kind => 'handover', status => 'pending' },
      'and a ticket';
    is $gw->call(planner => session => 'back')->verdict, '403 SessionHalted',
      'no agent works in the session now';
    has $gw->get('sessions/back'), { state => 'halted', cause => 'Handover' },
      'as an operator sees';

    $gw->decide($gw->await_item(session => 'back'), 'approve');

    is $gw->call(planner => session => 'back')->verdict, 200,
      'an approval hands it back';
    is $gw->settle->call(@PAY, session => 'back')->verdict, 200, $_
      for 'and lets the call pass', 'whose reply is kept';
    is mock->count('payments'), 1, 'so it passed once';

    $gw->decide(
        $gw->await_item(session => 'kept'),
        resolve => message => 'Paid by hand.'
    );

    has $gw->ticket($reply{kept}),
      { status => 'resolved', message => 'Paid by hand.' },
      'any other answer is at the ticket';
    is $gw->call(planner => session => 'kept')->verdict, '403 SessionHalted',
      'and the session stays halted';
};

scenario "approving a handover lifts no operator's halt" => sub {
    my $gw = gateway(policy => policy('pattern: handover'));

    $gw->call(@PAY, session => 'one');
    $gw->post('sessions/one/halt');
    $gw->decide($gw->await_item(session => 'one'), 'approve');

    has $gw->settle->call(@PAY, session => 'one')->json,
      { code => 'SessionHalted', cause => 'Operator' }, 'it stays halted';

    $gw->post('sessions/one/resume');

    is $gw->call(@PAY, session => 'one')->verdict, 200, 'until a resume';
};

scenario 'a ticket stands in for an expired context, for one call' => sub {
    my $gw = gateway(policy => policy('hold: 0', mesh => 'context_ttl: 1s'));

    my @hop = (
        payments => context => $gw->context_of(planner => session => 'one'),
        @LARGE
    );
    my $ticket = $gw->call(@hop)->header('Mesh-Ticket');
    my $forged = $ticket =~ s/(.)(.{5})$/($1 eq 'a' ? 'b' : 'a') . $2/er;

    wait_until 'the context has expired',
      sub { $gw->call(@hop)->verdict eq '403 ContextExpired' };

    is $gw->call(@hop, ticket => $ticket)->verdict, '409 ReviewPending',
      'with the ticket, the call still waits';

    approve($gw);

    is $gw->call(@hop, @$_[ 1 .. $#$_ ])->status, 403, $_->[0]
      for ['no ticket'], [ 'a forged ticket', ticket => $forged ],
      [ 'a larger amount', ticket => $ticket, body => { amount => 20_001 } ],
      [ 'a harmless one',  ticket => $ticket, body => { amount => 1 } ];
    is $gw->call(planner => @hop[ 1 .. 4 ], ticket => $ticket)->status, 403,
      'another agent';
    is $gw->api(GET => "tickets/$forged")->status, 404,
      'a forged ticket shows nothing';

    is $gw->call(@hop, ticket => $ticket)->verdict, 200, 'its own call passes';
    has [ mock->received('payments') ],
      [ { headers => { 'mesh-caller' => 'planner', 'mesh-ticket' => undef } } ],
      'as the hop that it was, and the agent is not shown the ticket';
};

for my $pattern ('hold: 1h', 'hold: 0', 'pattern: queue') {
    scenario "the corrected call is the one delivered: $pattern" => sub {
        my $gw =
          gateway(
            policy => policy($pattern, edge => 'condition: amount < 50000'));

        my @hop =
          (@PAY, context => $gw->context_of(planner => session => 'one'));
        my $sent = $gw->begin(@hop);
        my $item = $gw->await_item;

        is $gw->decide($item, approve => correction => $_)->status, 422,
          to_json($_) . " breaks the edge's condition"
          for { amount => 50_000 }
        , { sum => 1 };
        is $gw->item($item->{id})->{state}, 'open', 'which decides nothing';

        my $correction = { amount => 15_000, note => qq("Caf\x{e9}"\n) };

        has approve($gw, correction => $correction), { corrected => 'true' },
          'one that keeps it';

        $sent->reply;
        wait_until 'the caller has a reply',
          sub { $gw->call(@hop)->status == 200 };

        is_deeply [ map { from_json($_) } paid->@* ], [$correction],
          'the agent got only the correction';
        is scalar $gw->inbox, 1, 'which is not reviewed again';
    };
}

scenario 'a correction goes below handoff_root' => sub {
    my $gw =
      gateway(policy => policy('hold: 1h', payments => 'handoff_root: input'));
    my $held =
      $gw->begin(@PAY, body => '{"id":7,"input":{"amount":20000},"z":[1]}');

    is_deeply $gw->item($gw->await_item->{id})->{handoff},
      { amount => 20_000 },
      'the reviewer sees the handoff';

    approve($gw, correction => { amount => 9 });

    is $held->reply->verdict, 200, 'the call passes';
    is_deeply from_json(paid->[0]),
      { id => 7, input => { amount => 9 }, z => [1] }, 'the rest is as it was';
};

for my $buffering (
    'client_body_buffer_size 1k;',
    'client_body_in_file_only clean;',
    'proxy_request_buffering off;',
  )
{
    scenario "a held body, whole or corrected: $buffering" => sub {
        my $gw = gateway(
            policy => policy('hold: 1h'),
            agents => $buffering
        );

        my $body    = to_json({ a => 'x' x 20_000, amount => 20_000 });
        my %framing = (
            length => [ body => $body ],
            chunks => [
                body    => chunks($body),
                headers => [ 'Transfer-Encoding' => 'chunked' ]
            ],
        );

        for my $name (sort keys %framing) {
            for my $fix (undef, { amount => 9 }, { b => 'y' x 25_000 }) {
                my $held = $gw->begin(payments => $framing{$name}->@*);

                approve($gw, $fix ? (correction => $fix) : ());

                is $held->reply->verdict, 200, "$name: it passes";
                is(
                    (mock->digests)[-1],
                    sha256_hex($fix ? to_json($fix) : $body),
                    $fix ? 'corrected' : 'unchanged'
                );
            }
        }
    };
}

scenario 'a review over HTTP/2' => sub {
    my $gw = gateway(policy => policy('hold: 1h'), http2 => 1);

    my $body = sprintf '%100000s', '{"amount":20000}';
    my $held = $gw->begin_http2('payments/', $body);

    approve($gw, correction => { amount => 9 });

    is $held->()->verdict, 200, 'a held stream passes';
    is_deeply paid, ['{"amount":9}'], 'with its correction';
};

scenario 'Idempotency-Key and an approval' => sub {
    my $gw   = gateway(policy => policy('hold: 0'));
    my @call = (@PAY, once => 'pay-1');

    is $gw->call(@call)->verdict, '409 ReviewPending', $_
      for 'a call with a key waits', 'and its key is not left in use';

    mock->plan(payments => 'body=first', 'body=second');
    approve($gw);

    is $gw->settle->call(@call)->body, 'first', $_
      for 'it passes', 'and its reply is kept';
    is $gw->call(@PAY, once => 'pay-2')->verdict, '409 ReviewPending',
      'under a new key it is a new payment';

    approve($gw);

    is $gw->call(@PAY, once => 'pay-2')->body, 'second', 'once approved';
    is $gw->settle->call(@call)->body, 'first', 'the old key has its own reply';
    is_deeply [ mock->headers(payments => 'Idempotency-Key') ],
      [qw(pay-1 pay-2)], 'each went once';
};

my $STANDINS = <<'YAML';
entry_points: [{name: plan, target: planner}, {name: cheap, target: cheap}]
manager: {coordination_rules: {max_retries: 0}}
agents:
  planner:
    can_call: [{agent: cheap, max_traversals: 1, on_exhausted: payments}]
  cheap: {idempotent: true, fallback: [{agent: payments}]}
  payments:
    path: /agents/payments/
    review: {when: amount > 10000, hold: 0}
YAML

scenario 'a fallback does not get round a review' => sub {
    my $gw = gateway(policy => $STANDINS);

    mock->plan(cheap => 'status=503');

    for my $why ('a failure', 'an open breaker') {
        my @call = (cheap => session => $why =~ tr/ /-/r);

        is $gw->call(@call, @LARGE)->verdict, '409 ReviewPending',
          "after $why, the stand-in's review applies";
        is $gw->call(cheap => body => { amount => 1 })
          ->header('Mesh-Degraded'),
          'payments', 'though a small amount falls back';

        $gw->post('agents/cheap/open');
    }

    is_deeply paid, [ ('{"amount":1}') x 2 ], 'only those were paid';

    approve($gw);

    is $gw->call(cheap => session => 'an-open-breaker', @LARGE)->verdict, 200,
      'an approved one falls back too';
    is paid->[2], '{"amount":20000}', 'and is paid';
};

scenario "a reviewed agent's own fallback does not answer for it" => sub {
    my $gw = gateway(
        policy => policy(
            'hold: 0',
            payments => 'fallback: [{agent: spare}, {response: {paid: true}}]'
          )
          . "  spare: {path: /agents/spare/}\n"
    );

    is $gw->call(@PAY)->verdict, '409 ReviewPending', 'while it is well';

    $gw->decide($gw->await_item, 'reject');
    $gw->post('agents/payments/open');

    is $gw->call(@PAY)->verdict, '403 ReviewRejected', 'after a rejection';
    is $gw->call(@PAY, session => 'two')->verdict, '409 ReviewPending',
      'or while its breaker is open';
    is mock->count, 0, 'no agent got the call';
    is $gw->call(@PAY, body => { amount => 1 })->header('Mesh-Degraded'),
      'spare', 'a small amount falls back';
};

scenario 'on_exhausted does not get round a review' => sub {
    my $gw  = gateway(policy => $STANDINS);
    my @hop = (cheap => context => $gw->context_of('planner'), @LARGE);

    is $gw->call(@hop)->body,    "cheap answered\n",  'the edge is used up';
    is $gw->call(@hop)->verdict, '409 ReviewPending', 'the next call waits';
    is $gw->await_item(kind => 'pause')->{agent}, 'payments',
      "for the stand-in's review";
    is_deeply paid, [], 'and is not paid';

    approve($gw);

    is $gw->call(@hop)->body, "payments answered\n", 'until it is approved';
};

scenario 'a replay does not get round a review' => sub {
    my $gw = gateway(policy => policy('hold: 1h') =~ s/10000/30000/r);

    mock->plan(payments => 'status=429', '');

    my $letter = $gw->letter_of($gw->call(@PAY));

    $gw->change(policy => policy('hold: 1h'))->reload;
    $gw->admin(POST => "dead-letters/$letter->{id}/replay", { force => \1 });

    has $gw->await_item(kind => 'pause,queue'),
      { kind => 'queue', rule => 'large' }, 'it waits in a queue';
    is mock->count, 1, 'and has not been sent, even by force';

    my $id = approve($gw)->{id};

    wait_until 'it is delivered',
      sub { ($gw->item($id)->{outcome} // '') eq 'done' };

    $gw->admin(POST => "dead-letters/$letter->{id}/replay", { force => \1 });

    is_deeply paid, [ ('{"amount":20000}') x 2 ],
      'approved, it is sent once, however often it is replayed';
};

scenario 'a rerun does not get round a review' => sub {
    my $gw =
      gateway(policy => policy('hold: 1h', payments => 'keep_inputs: true'));

    $gw->call(@PAY, body => { amount => 1 });
    $gw->settle->admin(
        POST => 'sessions/one/agents/payments/rerun',
        { new_input => { amount => 20_000 } }
    );

    is $gw->await_item->{kind}, 'queue', 'new input waits in a queue';
    is mock->count,             1,       'and has not been sent';

    approve($gw);

    is from_json((mock->await(payments => 2))[1]{body})->{amount}, 20_000,
      'until it is approved';
};

scenario 'always_approved does not get round a review' => sub {
    my $gw = gateway(
        policy => policy(
            'hold: 0',
            rules =>
              'agent_rules: {payments: {always_approved: true, min_items: 1}}'
        )
    );

    is $gw->call(@PAY, body => { amount => 1, items => [] })->verdict, 200,
      "it skips the agent's rules";
    is $gw->call(@PAY)->verdict, '409 ReviewPending', 'and nothing else';
};

scenario "an agent's context opens nothing in the admin API" => sub {
    my $gw      = gateway(policy => policy('hold: 0'));
    my $context = $gw->context_of(planner => session => 'one');
    my $ticket  = $gw->call(@PAY, context => $context)->header('Mesh-Ticket');

    for my $headers ([ 'Mesh-Context' => $context, 'Mesh-Ticket' => $ticket ],
        map { [ Authorization => "Bearer $_" ] } $context, $ticket)
    {
        is $gw->fetch(GET => '/admin/v1/inbox', $headers)->status, 401,
          'it does not read';

        my @decision = ($headers, '{"decision":"approve"}');

        is $gw->fetch(POST => '/admin/v1/inbox/1/decision', @decision)
          ->status,
          401, 'or decide';
        is $gw->api(POST => 'inbox/1/decision', @decision)->status, 404,
          "nor has the agents' API such a route";
    }

    is $gw->item(1)->{state}, 'open', 'the item is untouched';
};

for my $pattern (qw(pause queue handover)) {
    my $code = $pattern eq 'handover' ? 'SessionHalted' : 'ReviewPending';

    scenario "observe mode only records a $pattern" => sub {
        my $gw = gateway(
            policy => policy("pattern: $pattern, hold: 1h"),
            agents => 'mesh_mode observe;'
        );

        is $gw->call(@PAY)->body, "payments answered\n", 'the call passes';
        has [ $gw->settle->events(type => 'mesh.call.refused') ],
          [ { code => $code, rule => 'large', enforced => 'false' } ],
          'the record says what would have been done';
        is scalar $gw->inbox,                 0,        'nobody is asked';
        is $gw->get('sessions/one')->{state}, 'active', 'the session goes on';
    };
}

done_testing;

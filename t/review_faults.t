# Reviews through crashes, reloads, races, long waits and a full store.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;
use Time::HiRes qw(time);

my @PAY = (payments => session => 'one', body => { amount => 20_000 });

# Each option is YAML for the place it names.  A hold of an hour outlasts every
# wait here, so only a decision can end it.
sub policy ($review, %o) {
    $o{$_} //= '' for qw(mesh sla payments);

    return <<~"YAML";
        mesh:
          backoff: {base: 1ms, max: 2ms}
          $o{mesh}
        manager:
          coordination_rules: {max_retries: 0}
          sla: {$o{sla}}
        agents:
          planner: {can_call: [payments]}
          payments: {review: [{when: amount > 10000, $review}], $o{payments}}
        YAML
}

sub approve_on ($connection, $item) {
    return $connection->request(
        POST => "/admin/v1/inbox/$item->{id}/decision",
        [ Authorization => 'Bearer token-of-ada' ], '{"decision":"approve"}'
    );
}

sub approve ($gw) {
    my $item = $gw->await_item(kind => 'pause,queue');

    $gw->decide($item, 'approve')->status == 200 or die "no approval\n";

    return $item;
}

sub await_outcome ($gw, $item, $outcome) {
    return wait_until "the outcome is $outcome",
      sub { ($gw->item($item->{id})->{outcome} // '') eq $outcome };
}

sub await_exit ($gw, $pid) {
    return wait_until "worker $pid has left",
      sub { $gw->error_log =~ /worker process $pid exited with code 0/ };
}

scenario 'kill -9, two approvals at once, and the call passes once' => sub {
    my $gw  = gateway(policy => policy('hold: 1h'), workers => 2);
    my @hop = (@PAY, context => $gw->context_of(planner => session => 'one'));

    my $held = $gw->begin(@hop);
    my $item = $gw->await_item;

    $gw->restart('KILL');

    is $held->reply->status, 0, 'the held call is cut off';
    has [ $gw->inbox ], [ { id => $item->{id}, state => 'open' } ],
      'its item is not';

    my @approvers = map { approve_on($_, $item) } values $gw->connections->%*;

    is_deeply [ sort map { $_->reply->status } @approvers ], [ 200, 409 ],
      'one approver wins';

    my $changed = $gw->begin(@hop, body => { amount => 90_000 });

    $gw->decide($gw->await_item, 'reject');

    is $changed->reply->verdict, '403 ReviewRejected',
      'a changed amount needs a decision of its own';
    is $gw->call(@hop)->verdict, 200, 'the call is sent again, and passes';

    $gw->settle;
    await_outcome($gw, $item, 'done');

    is $gw->restart('KILL')->call(@hop)->body, "payments answered\n",
      'its reply outlives another crash';
    is_deeply [ map { $_->{body} } mock->received('payments') ],
      ['{"amount":20000}'], 'the agent saw it once';
};

scenario 'a decision in one worker wakes a call in another' => sub {
    my $gw          = gateway(policy => policy('hold: 1h'), workers => 2);
    my %connections = $gw->connections->%*;
    my @workers     = keys %connections;

    for my $pair ([@workers], [ reverse @workers ]) {
        my ($caller, $approver) = @connections{@$pair};

        $gw->begin(@PAY, session => "in-$pair->[0]", on => $caller);

        my $decision = approve_on($approver, $gw->await_item)->reply;
        my $reply    = $caller->reply;

        is $reply->verdict, 200, 'the call passes';
        isnt $reply->header('X-Worker'), $decision->header('X-Worker'),
          'in the worker that did not take the decision';
    }
};

scenario 'a decision after a reload wakes a call in the old worker' => sub {
    my $gw    = gateway(policy => policy('hold: 1h'));
    my ($old) = $gw->workers;
    my $held  = $gw->begin(@PAY);
    my $item  = $gw->await_item;

    ok $gw->reload, 'the reload';
    isnt $gw->decide($item, 'approve')->header('X-Worker'), $old,
      'a new worker takes the decision';

    my $reply = $held->reply;

    is_deeply [ $reply->verdict, $reply->header('X-Worker') ], [ 200, $old ],
      'and the old one passes the call';

    $held->hang_up;
    await_exit($gw, $old);

    is $gw->call(@PAY)->verdict, 200, 'the new one has its reply';
    is mock->count,              1,   'and does not send it again';
};

scenario 'a held call does not keep an old worker alive' => sub {
    my $gw    = gateway(policy => policy('hold: 1h'));
    my ($old) = $gw->workers;
    my $held  = $gw->begin(@PAY);

    $gw->await_item;
    $gw->reload;

    my $reply = $held->reply;

    $held->hang_up;
    await_exit($gw, $old);

    is $reply->verdict, '409 ReviewPending', 'it leaves the caller a ticket';
    is $gw->ticket($reply)->{status}, 'pending', 'which the new one knows';

    approve($gw);

    is $gw->call(@PAY)->verdict, 200, 'and honours';
};

scenario 'a worker dies with a held call' => sub {
    my $gw   = gateway(policy => policy('hold: 1h'));
    my $held = $gw->begin(@PAY);

    $gw->await_item;
    $gw->kill_worker($gw->workers);

    my $again = $gw->begin(@PAY);

    approve($gw);

    is $again->reply->verdict, 200, 'the call is sent again, and passes';
    is_deeply [ scalar $gw->inbox, mock->count ], [ 1, 1 ], 'on the one item';
};

scenario 'a caller that hangs up leaves its item open' => sub {
    my $gw   = gateway(policy => policy('hold: 1h'));
    my $held = $gw->begin(@PAY);

    $gw->await_item;
    $held->hang_up;
    $gw->await_events(1, type => 'mesh.call.refused');

    my $item = approve($gw);

    is $gw->item($item->{id})->{outcome}, 'ready', 'the approval waits';
    is $gw->call(@PAY)->verdict,          200,     'for the call to come again';
    is mock->count,                       1,       'which passes once';
};

scenario 'calls that race for one approval' => sub {
    my $gw = gateway(policy => policy('hold: 0'), workers => 2);

    for my $round (1 .. 5) {
        my @call = (@PAY, session => "round-$round");

        mock->plan(payments => "hold=round-$round&body=receipt+$round");
        $gw->call(@call);

        my $item   = approve($gw);
        my @racers = map { values $gw->connections->%* } 1, 2;

        $gw->begin(@call, on => $_) for @racers;
        mock->await(payments => $round);

        wait_until 'the losers have their answers', sub {
            3 == grep { $_->answered } @racers;
        };

        mock->release("round-$round");

        is_deeply tally(map { $_->reply->verdict } @racers),
          { 200 => 1, '409 ReviewPending' => 3 }, 'one wins';

        await_outcome($gw, $item, 'done');

        is $gw->call(@call)->body, "receipt $round", 'the rest can ask again';
    }

    is mock->count, 5, 'each approval let one call pass';
};

scenario 'of the calls that are held on one item, one passes' => sub {
    my $gw = gateway(policy => policy('hold: 1h'), workers => 2);

    mock->plan(payments => 'body=receipt', 'body=another');

    my @held = map { $gw->begin(@PAY, on => $_) }
      map { values $gw->connections->%* } 1, 2;

    approve($gw);

    my $told = tally(
        map { $_->header('Mesh-Error') // $_->body }
        map { $_->reply } @held
    );

    ok $told->{receipt}, 'the approval wakes them';
    is $told->{receipt} + ($told->{ReviewPending} // 0), 4,
      'each has the one reply, or is to ask again';
    is_deeply [ scalar $gw->inbox, mock->count ], [ 1, 1 ],
      'one item, one call';
};

scenario 'a failure frees the approval only if nothing was done' => sub {
    my $gw = gateway(policy => policy('hold: 0'));

    mock->plan(payments => 'status=429', 'drop', '');
    $gw->call(@PAY);

    my $item = approve($gw);

    is $gw->call(@PAY)->status, 429, 'the agent turns it away';

    await_outcome($gw, $item, 'ready');

    is $gw->call(@PAY)->status, 502, 'it passes again, and the reply is lost';

    await_outcome($gw, $item, 'unknown');

    is $gw->call(@PAY)->status, 502, 'sent again, it has that outcome';
    is mock->count,             2,   'as it may have been paid';
};

scenario 'kill -9 while an approved call is at its agent' => sub {
    my $gw = gateway(policy => policy('hold: 1h'));

    mock->plan(payments => 'hold=never', '');

    my $held = $gw->begin(@PAY);
    my $item = approve($gw);

    mock->await('payments');
    await_outcome($gw->restart('KILL'), $item, 'unknown');

    is $gw->call(@PAY)->verdict, '409 OutcomeUnknown', 'the caller is told';
    is mock->count,              1,                    'and does not pay twice';
};

scenario 'kill -9 in the middle of a delivery' => sub {
    my $gw = gateway(policy => policy('pattern: queue'));

    mock->plan(payments => 'hold=never', '');

    my $reply = $gw->call(@PAY);

    approve($gw);
    mock->await('payments');
    $gw->restart('KILL')->await_ticket($reply, 'unknown');

    has $gw->await_item(kind => 'escalation'),
      { code => 'DeliveryUnknown', priority => 'P1', session => 'one' },
      'a person is told';
    is $gw->call(@PAY)->verdict, '409 OutcomeUnknown', 'as is the caller';
    is mock->count,              1, 'and it is not sent again';
};

scenario 'kill -9 in the middle of an idempotent delivery' => sub {
    my $gw =
      gateway(
        policy => policy('pattern: queue', payments => 'idempotent: true'));

    mock->plan(payments => 'hold=never', '');

    my $reply = $gw->call(@PAY);

    approve($gw);
    mock->await('payments');
    $gw->restart('KILL')->await_ticket($reply, 'delivered');

    is mock->count,                             2, 'it is sent again';
    is scalar $gw->inbox(kind => 'escalation'), 0, 'and nobody is troubled';
};

scenario 'a delivery waits for its agent, through kill -9' => sub {
    my $gw    = gateway(policy => policy('pattern: queue'), workers => 2);
    my $reply = $gw->call(@PAY);

    $gw->post('agents/payments/open');
    approve($gw);

    wait_until 'a delivery was refused', sub {
        grep { $_->{code} eq 'CircuitOpen' }
          $gw->events(type => 'mesh.call.refused');
    };

    $gw->restart('KILL')->post('agents/payments/reset');
    $gw->await_ticket($reply, 'delivered');

    is mock->count, 1, 'and then goes once';
};

scenario 'a queued call outlives its context and session_ttl' => sub {
    my $gw = gateway(
        workers => 2,
        policy  => policy(
            'pattern: queue', mesh => "context_ttl: 1s\n  session_ttl: 1s"
        ),
    );

    my $context = $gw->context_of(planner => session => 'one');
    my $reply   = $gw->call(@PAY, context => $context);

    $gw->call(planner => session => 'later');
    $gw->await_events(1, type => 'mesh.call.completed', session => 'later');

    wait_until 'a later session has ended',
      sub { $gw->get('sessions/later')->{state} eq 'ended' };

    isnt $gw->get('sessions/one')->{state}, 'ended', 'its item keeps its own';
    is $gw->call(planner => context => $context)->verdict,
      '403 ContextExpired',
      'though its context has expired';

    approve($gw);
    $gw->await_ticket($reply, 'delivered');

    # A second delivery would go out before that of a later approval.
    $gw->restart('KILL');
    $reply = $gw->call(@PAY, session => 'two');
    approve($gw);
    $gw->await_ticket($reply, 'delivered');

    has [ map { $_->{headers} } mock->received('payments') ],
      [
        { 'mesh-session' => 'one', 'mesh-caller' => 'planner' },
        { 'mesh-session' => 'two' }
      ],
      'it is delivered once, as the hop that it was';
    has $gw->get('sessions/one'), { hops => 1, calls => 2 }, 'in its session';
};

scenario 'an approval that nobody uses lapses' => sub {
    my $gw = gateway(policy => policy('hold: 0', sla => 'approval_ttl: 100ms'));
    my $reply = $gw->call(@PAY);

    approve($gw);
    $gw->await_ticket($reply, 'lapsed');

    is $gw->call(@PAY)->verdict,           '409 ReviewPending', 'a late call';
    is scalar $gw->inbox(state => 'open'), 1,                   'asks anew';
};

scenario 'deadlines that passed while nginx was down fire once' => sub {
    my $policy = <<~'YAML';
        manager: {sla: {P1: DEADLINE, P2: DEADLINE, P3: DEADLINE}}
        agents:
          P1: {review: {priority: P1, hold: 0}}
          P2: {review: {priority: P2, hold: 0}}
          P3: {review: {priority: P3, hold: 0}}
        YAML

    my $gw = gateway(policy => $policy =~ s/DEADLINE/1s/gr, workers => 2);

    $_->reply for map { $gw->begin($_, session => $_) } qw(P1 P2 P3);
    $gw->stop('KILL');

    # Here the time itself is the condition: two deadlines' worth of it.
    my $overdue = time + 2.1;

    wait_until 'the deadlines have passed', sub { time > $overdue };

    $gw->change(policy => $policy =~ s/DEADLINE/1h/gr)->start;
    $gw->await_events(3, type => 'human.input.timeout');
    $gw->await_events(1, type => 'session.halted');
    $gw->restart('KILL')->call(P2 => session => 'later');

    is_deeply tally(map { $_->{session} }
          $gw->events(type => 'human.input.timeout')),
      { P1 => 1, P2 => 1, P3 => 1 }, 'each once, over two starts';
    is tally($gw->escalations)->{Overdue}, 2, 'P1 and P2 escalate';
    has + { map { $_->{session} => $_ } $gw->inbox },
      {
        P1 => { state => 'open',     tier     => 2 },
        P2 => { state => 'open',     tier     => 2 },
        P3 => { state => 'rejected', decision => 'timeout' },
      },
      'by one tier, and P3 is rejected';
    has $gw->get('sessions/P1'), { state => 'halted', cause => 'Overdue' },
      'P1 has halted its session';
};

scenario 'a storm of escalations leaves room for reviews' => sub {
    my $gw =
      gateway(policy => policy('hold: 0'), store => 'store max_size=16m');

    my $help = sub ($session) {
        return $gw->api(
            POST => 'escalate',
            [
                'Mesh-Context' =>
                  $gw->context_of(planner => session => $session)
            ],
            { reason => 'Help!', data => { log => 'x' x 20_000 } }
        );
    };

    my $count = 0;

    $count++ while $count < 1000 && $help->("storm-$count")->status == 202;

    cmp_ok $count, '>', 2, 'some fit';
    is $help->('one')->verdict, '503 InboxFull', 'and then their room is full';

    my $body = { amount => 20_000, note => 'x' x 20_000 };

    is_deeply $gw->flood($count, payments => body => $body),
      { '409 ReviewPending' => $count }, 'as many reviews are taken';
    is $gw->call(@PAY)->verdict, '409 ReviewPending', 'and one more';

    approve($gw);

    is $gw->call(@PAY)->verdict, 200, 'which is decided, and passes';
};

scenario 'a full inbox refuses, and lets nothing pass' => sub {
    my $gw =
      gateway(policy => policy('hold: 0'), store => 'store max_size=16m');

    my $fill = sub (@session) {
        return $gw->call(
            payments => @session,
            body     => { amount => 20_000 + ++state $n, note => 'x' x 30_000 }
        )->verdict;
    };

    wait_until 'one session has had its share',
      sub { $fill->(session => 'greedy') eq '503 InboxFull' };

    is $fill->(), '409 ReviewPending', 'there is room for others';

    wait_until 'the inbox is full', sub { $fill->() eq '503 InboxFull' };

    is mock->count, 0, 'no call passed for want of room';
    is $gw->call(@PAY, body => { amount => 1 })->verdict, 200,
      'ordinary calls go on';

    my @open = $gw->inbox(kind => 'pause');

    is_deeply tally(map { $gw->decide($_, 'reject')->status } @open),
      { 200 => scalar @open }, 'every item can still be decided';
    is $fill->(), '409 ReviewPending', 'which makes room';
};

done_testing;

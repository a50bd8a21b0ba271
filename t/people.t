# People as agents, deadlines and tiers, and LeafMesh's rules about both.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

my $FALLBACK = 'human_timeout_seconds: 100ms, fallback_on_timeout: true, '
  . 'fallback_response: {human_message: Nobody came., proceed: false}';

# Each option is YAML for the place it names.  A hold of an hour outlasts every
# wait here, so only a decision or a deadline can end it.
sub people (%o) {
    $o{$_} //= ''        for qw(mesh manager);
    $o{$_} //= 'hold: 0' for qw(lawyer review);

    return gateway(
        server => 'location ^~ /agents/lawyer/ { mesh_agent lawyer; }',
        policy => <<~"YAML");
        mesh: {$o{mesh}}
        manager: {$o{manager}}
        agents:
          planner: {can_call: [lawyer, writer]}
          writer: {can_call: [lawyer]}
          lawyer: {agent_type: human, $o{lawyer}}
          payments: {review: {$o{review}}}
        YAML
}

# The options of a call from an agent in the session "one".
sub from ($gw, $agent) {
    return (context => $gw->context_of($agent => session => 'one'));
}

sub ask ($gw, $number, @caller) {
    return $gw->call(lawyer => @caller, body => { question => $number });
}

sub pay ($gw, $session = 'one', $amount = 1) {
    return $gw->call(
        payments => session => $session,
        body     => { n => $amount }
    );
}

sub states ($gw, $kind) {
    return join ' ', map { $_->{state} } $gw->inbox(kind => $kind);
}

sub await_halt ($gw, $session) {
    return wait_until "$session is halted", sub {
        my $row = $gw->get("sessions/$session");
        return $row->{state} eq 'halted' && $row;
    };
}

scenario "a person's answer is the reply" => sub {
    my $gw   = people(lawyer => 'hold: 1h, skill: legal, priority: P1');
    my @from = from($gw, 'planner');
    my $held = $gw->begin(lawyer => @from, body => { question => 1 });
    my $item = $gw->await_item;

    has $gw->item($item->{id}),
      {
        kind     => 'question',
        skill    => 'legal',
        priority => 'P1',
        caller   => 'planner',
        handoff  => { question => 1 },
      },
      'a call to a person is a question';

    my %answer =
      (message => qq(Strike "4b".\n), data => { clauses => ['4b'] });

    is $gw->decide($item, amend => %answer)->json->{state}, 'answered',
      'any word answers it';

    my $reply = $held->reply;

    has [ $reply->verdict, $reply->header('Content-Type'), $reply->json ],
      [
        200,
        qr{^application/json},
        {
            human_decision => 'amend',
            human_message  => $answer{message},
            human_data     => $answer{data},
            from_agent     => 'planner',
        }
      ],
      "with LeafMesh's fields";
    has $gw->settle->get('sessions/one'), { hops => 1, calls => 2 },
      'it counts as a hop';
    is ask($gw, 1, @from)->body, $reply->body,
      'asked again, it has that answer';
    is scalar $gw->inbox, 1, 'and nobody is asked twice';
};

scenario 'an answer that comes after the hold' => sub {
    my $gw   = people();
    my @from = from($gw, 'planner');

    for my $word (qw(yes approve reject)) {
        my $reply = ask($gw, $word, @from);

        is $reply->verdict, '409 ReviewPending', 'the caller has a ticket';

        $gw->decide($gw->await_item(skill => 'lawyer'), $word);

        my %answer = (human_decision => $word, human_message => $word);

        has $gw->ticket($reply), { status => 'answered', answer => \%answer },
          "which shows '$word'";
        has ask($gw, $word, @from)->json, \%answer, 'as does the call';
    }
};

scenario 'a human agent is never proxied to' => sub {
    my $gw =
      gateway(policy => 'agents: {judge: {agent_type: human, hold: 1h}}');
    my $held = $gw->begin('judge', body => 'Plain words?');

    $gw->decide($gw->await_item, 'approve');

    has $held->reply->json, { human_decision => 'approve', from_agent => '' },
      'an outside caller has the answer';
    is mock->count, 0, 'though the location has a proxy_pass';
};

scenario 'a timeout gives the fallback answer' => sub {
    my $gw    = people(lawyer => "hold: 1h, $FALLBACK");
    my $reply = ask($gw, 1, from($gw, 'planner'));

    has [ $reply->verdict, $reply->json ],
      [
        200,
        {
            human_decision => 'timeout',
            human_message  => 'Nobody came.',
            timeout        => 'true',
            proceed        => 'false',
        }
      ],
      'to the held call';
    has [ $gw->inbox ], [ { state => 'timed_out', decided_by => undef } ],
      'the item is closed';
    is $gw->decide(1, 'yes')->status, 409, 'a late answer is refused';
    is scalar $gw->events(type => 'human.input.timeout'), 1, 'one event';
};

scenario 'without a fallback, a timeout answers nothing' => sub {
    my $gw   = people(lawyer => 'hold: 1h, human_timeout_seconds: 100ms');
    my $held = $gw->begin(lawyer => from($gw, 'planner'));

    $gw->await_events(1, type => 'human.input.timeout');

    has [ $gw->inbox ], [ { state => 'open', tier => 2 } ], 'the item moves up';
    ok !$held->answered, 'and its call waits on';

    $gw->decide(1, 'late');

    is $held->reply->json->{human_decision}, 'late', 'for a late answer';
};

scenario 'an overdue P2 climbs the tiers, and is never approved' => sub {
    my $gw    = people(manager => 'sla: {P2: 100ms, tiers: 3}');
    my $reply = pay($gw);

    $gw->await_events(3, type => 'human.input.timeout');

    has [ $gw->inbox ], [ { state => 'open', tier => 3, overdue => 'true' } ],
      'past the last tier it stays open';

    # A fourth deadline would come before this item's third.
    pay($gw, 'later');
    $gw->await_events(3, type => 'human.input.timeout', session => 'later');

    is scalar $gw->events(type => 'human.input.timeout', session => 'one'), 3,
      'with no more deadlines';
    is tally($gw->escalations(session => 'one'))->{Overdue}, 2,
      'each new tier was told';
    is pay($gw)->verdict, '409 ReviewPending', 'the call still waits';
    is $gw->call(planner => session => 'one')->verdict, 200,
      'and its session goes on';

    $gw->decide(1, 'approve');

    is pay($gw)->verdict, 200, 'a person can still approve it';
};

scenario 'an overdue P1 halts its session' => sub {
    my $gw = people(
        manager => 'sla: {P1: {deadline: 100ms}, tiers: 1}',
        review  => 'priority: P1, hold: 0'
    );

    pay($gw);

    is await_halt($gw, 'one')->{cause}, 'Overdue', 'with that cause';
    is $gw->call(planner => session => 'one')->verdict, '403 SessionHalted',
      'no agent works in it';
    is tally($gw->escalations)->{Overdue}, 1,      'it escalates again';
    is states($gw, 'pause'),               'open', 'and stays open';

    $gw->decide(1, 'approve');

    is pay($gw)->verdict, 200, 'its approval lifts the halt';
};

scenario 'an overdue P3 is rejected' => sub {
    my $gw = people(
        manager => 'sla: {p3: 100ms}',
        review  => 'priority: P3, hold: 1h'
    );

    is pay($gw)->verdict, '403 ReviewRejected', 'its held call is refused';
    has [ $gw->inbox ],
      [ { state => 'rejected', decision => 'timeout', decided_by => undef } ],
      'by nobody';
    is $gw->decide(1, 'approve')->status, 409, 'and for good';
    is mock->count,                       0,   'the agent saw nothing';
};

scenario 'past the cap, a person grants more hops' => sub {
    my $gw  = people(mesh => 'max_chain_events: 1');
    my @hop = (writer => from($gw, 'planner'));

    is_deeply [ map { $gw->call(@hop)->verdict } 1, 2 ],
      [ 200, '508 ChainCapExceeded' ], 'the session meets its cap';

    my $item = $gw->await_item(kind => 'escalation');

    is $item->{code}, 'ChainCapExceeded', 'which is in the inbox';
    is $gw->decide($item, approve => hops => 2)->status, 200, 'two more hops';
    is $gw->decide($item, approve => hops => 2)->status, 409, 'once';
    is $gw->call(@hop)->verdict, 200, 'the session goes on at once';

    $gw->await_events(2, type => 'mesh.call.completed', agent => 'writer');
    $gw->restart('KILL');

    is_deeply [ map { $gw->call(@hop)->verdict } 1, 2 ],
      [ 200, '508 ChainCapExceeded' ], 'a crash neither repeats nor loses it';

    $gw->decide($gw->await_item(kind => 'escalation'), 'resolve');

    is $gw->call(@hop)->verdict, '403 SessionHalted',
      'an answer that grants nothing leaves it halted';
};

scenario 'an agent asks for help' => sub {
    my $gw      = people();
    my $context = $gw->context_of(planner => session => 'one');

    my $reply = $gw->api(
        POST => 'escalate',
        [ 'Mesh-Context' => $context ],
        { reason => 'Out of my depth.', priority => 'P1', skill => 'legal' }
    );

    is $reply->status, 202, 'and has a ticket';

    $gw->restart('KILL');

    has [ $gw->inbox ],
      [
        {
            kind     => 'escalation',
            code     => 'HelpRequested',
            reason   => qr/Out of my depth/,
            priority => 'P1',
            skill    => 'legal',
            session  => 'one',
        }
      ],
      'its request was on disk';

    $gw->decide($reply->json->{item}, refund => message => 'In full.');

    has $gw->ticket($reply),
      { status => 'answered', decision => 'refund', message => 'In full.' },
      'the ticket has the answer';
};

scenario 'human_input_rules: the excess waits its turn' => sub {
    my $gw = people(manager => 'human_input_rules: '
          . '{max_concurrent_requests: 2, enable_request_queuing: true}');

    my @from    = from($gw, 'planner');
    my @replies = map { ask($gw, $_, @from) } 1 .. 4;

    is states($gw, 'question'), 'open open waiting waiting', 'two at a time';
    is $gw->ticket($replies[3])->{status}, 'pending', 'each has a ticket';
    is $gw->item(3)->{deadline}, undef, 'but one that waits has no deadline';

    ask($gw, 1, session => 'other');
    $gw->decide(2, 'yes');
    $gw->await_inbox(2, state => 'open', session => 'one');

    is states($gw, 'question'), 'open answered open waiting open',
      'an answer lets in the oldest, and other sessions do not wait';
};

scenario 'human_input_rules: without queuing, the excess is refused' => sub {
    my $gw =
      people(manager => 'human_input_rules: {max_concurrent_requests: 2, '
          . 'max_agent_requests: 2, enable_request_queuing: false}');

    my @planner = from($gw, 'planner');
    my @writer  = from($gw, 'writer');

    ask($gw, $_, @planner) for 1, 2;

    is ask($gw, 3, @writer)->verdict, '503 InboxFull', 'a third at once';
    is ask($gw, 2, @planner)->verdict, '409 ReviewPending',
      'one that is asked again is no excess';

    $gw->decide($_, 'yes') for $gw->inbox;

    is ask($gw, 3, @planner)->verdict, '503 InboxFull',     "an agent's third";
    is ask($gw, 3, @writer)->verdict,  '409 ReviewPending', "another's first";
};

scenario 'workflow_pause_rules: sessions paused at once' => sub {
    my $gw = people(manager =>
          'workflow_pause_rules: {max_concurrent_paused_workflows: 2}');

    is_deeply [ map { pay($gw, $_)->status } qw(one two three) ],
      [ 409, 409, 503 ], 'a third finds no room';
    is pay($gw, one => 2)->status, 409, 'one that is paused may pause again';

    $gw->decide($gw->await_item(session => 'two'), 'reject');

    is pay($gw, 'three')->status, 409, 'a decision makes room';
    is mock->count,               0,   'no call passed';
};

scenario 'workflow_pause_rules: the longest pause' => sub {
    my $gw = people(
        manager => 'workflow_pause_rules: {max_pause_duration_minutes: 0.002}');

    pay($gw);
    $gw->await_events(1, type => 'human.input.timeout');

    is states($gw, 'pause'), 'open', 'past it, a pause is still open';
    ok tally($gw->escalations)->{Overdue}, 'and escalates';
};

scenario 'timeout_rules: a session whose questions go unanswered' => sub {
    my $gw = people(
        lawyer  => "hold: 1h, $FALLBACK",
        manager => 'timeout_rules: {max_timeouts_before_escalation: 2, '
          . 'escalation_notify_managers: true}'
    );

    my @from = from($gw, 'planner');
    my @alarms;

    for my $number (1 .. 3) {
        ask($gw, $number, @from);
        push @alarms, tally($gw->escalations)->{HumanTimeout} // 0;
    }

    is "@alarms", '0 1 1', 'escalates once, at the second';
    has [ $gw->inbox(kind => 'escalation') ],
      [ { code => 'HumanTimeout', skill => 'manager' } ], 'to a manager';
};

scenario 'human_response_rules: an approval needs a manager too' => sub {
    my $gw = people(
        review  => 'hold: 1h',
        manager =>
          'human_response_rules: {approval: {requires_manager_review: true}}'
    );

    for my $case ([ reject => '403 ReviewRejected' ], [ approve => 200 ]) {
        my ($word, $verdict) = @$case;

        my $held  = $gw->begin(payments => body => { n => 1 });
        my $first = $gw->await_item;

        $gw->decide($first, approve => correction => { n => 2 });

        my $next = $gw->await_item(skill => 'manager');

        has $next, { kind => 'pause', previous => $first->{id} },
          'a second item';
        ok !$held->answered && !mock->count, 'the first let nothing pass';

        $gw->decide($next, $word);

        is $held->reply->verdict, $verdict, "the manager's word is '$word'";
    }

    is_deeply [ map { $_->{body} } mock->received ], ['{"n":2}'],
      "the first reviewer's correction stands";
    is scalar $gw->inbox, 4, 'and there is no third review';
};

scenario 'human_response_rules: a rejection escalates' => sub {
    my $gw = people(
        manager => 'human_response_rules: {rejection: {auto_escalate: true}}');

    pay($gw, $_) for qw(one two);
    $gw->decide(1, 'approve');
    $gw->decide(2, 'reject');

    has [ $gw->inbox(kind => 'escalation') ],
      [ { code => 'HumanResponse', session => 'two' } ], 'an approval does not';
    is pay($gw, 'two')->verdict, '403 ReviewRejected', 'the rejection stands';
};

scenario 'human_response_rules: a manager confirms an answer' => sub {
    my $gw = people(manager =>
          'human_response_rules: {approval: {requires_manager_review: true}}');
    my @from = from($gw, 'planner');

    ask($gw, 1, @from);
    $gw->decide(1, approved => message => 'Sign it.');

    is ask($gw, 1, @from)->verdict, '409 ReviewPending', 'until then it waits';

    $gw->decide($gw->await_item(skill => 'manager'), 'approve');

    has ask($gw, 1, @from)->json,
      { human_decision => 'approved', human_message => 'Sign it.' },
      'the first answer stands';
};

scenario 'a reviewer passes a call up to a manager' => sub {
    my $gw    = people(review => 'pattern: queue');
    my $reply = pay($gw);

    $gw->decide(1, 'escalate');

    my $next = $gw->await_item(kind => 'queue', skill => 'manager');

    is $gw->ticket($reply)->{status}, 'pending', 'the ticket follows it';

    $gw->decide($next, 'approve');
    $gw->await_ticket($reply, 'delivered');

    is mock->count, 1, 'to its delivery';
};

done_testing;

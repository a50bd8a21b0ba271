# POST /v1/dispatch: one output, sent along every edge that holds.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::More;

# Each option is YAML for the place it names.
sub desk (%o) {
    $o{$_} //= '' for qw(mesh manager rules planner art copy legal);

    return mesh(<<~"YAML", workers => $o{workers} // 1);
        entry_points: [{name: brief, target: planner}]
        mesh: {$o{mesh}}
        manager:
          coordination_rules: {max_retries: 0, $o{rules}}
          $o{manager}
        agents:
          planner: {can_call: [art, copy, legal], $o{planner}}
          art: {can_call: [spare], $o{art}}
          copy: {$o{copy}}
          legal: {$o{legal}}
          spare: {}
        YAML
}

# The options of a dispatch by the planner.
sub planner ($gw, $session = 'one') {
    return (context => $gw->context_of(planner => session => $session));
}

sub calls () {
    return tally(grep { $_ ne 'planner' } split / /, reached);
}

scenario 'each target gets the output, as a hop' => sub {
    my $gw = desk();

    answers(art => { image => 'cover.png' }, copy => [ 1, 2 ]);

    my $reply = $gw->dispatch(
        planner($gw),
        body    => '{"topic": "tides"}',
        headers => [ Authorization => 'Bearer for-the-gateway' ]
    );

    has $reply->json,
      {
        status  => 'completed',
        session => 'one',
        missing => [],
        results => [
            { agent => 'art', status => 200, body => { image => 'cover.png' } },
            { agent => 'copy',  status => 200, body => [ 1, 2 ] },
            { agent => 'legal', status => 200, body => "legal answered\n" },
        ],
      },
      'the reply has every answer, as JSON or as a string';
    is $reply->header('Mesh-Session'), 'one', 'and names the session';

    my $hop = {
        method  => 'POST',
        body    => '{"topic": "tides"}',
        headers => {
            'content-type'     => 'application/json',
            'mesh-caller'      => 'planner',
            'mesh-depth'       => 2,
            'mesh-session'     => 'one',
            'mesh-context'     => qr/./,
            'x-correlation-id' => $reply->header('X-Correlation-ID'),
            'authorization'    => undef,
        },
    };

    has [ map { mock->received($_) } qw(art copy legal) ], [ ($hop) x 3 ],
      "the same bytes go to each, without the caller's credentials";
    is mock->count('spare'), 0, 'and no further';
    has $gw->settle->get('sessions/one'), { hops => 3, calls => 4 },
      'each is counted';

    my ($first, @hops) = $gw->events(type => 'mesh.call.admitted');

    has \@hops,
      [ ({ parent => $first->{call}, run => $reply->json->{run} }) x 3 ],
      "and is on record, under the planner's call";
};

scenario 'every edge that holds fires, once for each target' => sub {
    my $gw = mesh(<<~'YAML');
        agents:
          planner:
            can_call:
              - {agent: art, condition: pages > 1}
              - {agent: copy, condition: pages > 10}
              - {agent: art, condition: pages > 5}
              - {agent: "*", condition: pages > 20}
          art: {}
          copy: {}
          legal: {}
        YAML

    my @from = planner($gw);

    is_deeply [
        map { outline $gw->dispatch(@from, body => $_) } { pages => 1 },
        { title => 'No pages' },
        'Not JSON',
        { pages => 7 },
        { pages => 30 }
      ],
      [ ('none') x 3, 'completed: art 200', 'completed: art 200, copy 200' ],
      'and "*" names nobody';
    is_deeply calls, { art => 2, copy => 1 }, 'nobody else is called';
};

scenario 'the targets are called side by side' => sub {
    my $gw = desk(workers => 2);

    mock->plan($_ => "hold=$_") for qw(art copy legal);

    my $dispatch = $gw->begin_run(dispatch => planner($gw));

    # None is let go until all have their requests.
    mock->await($_)   for qw(art copy legal);
    mock->release($_) for qw(legal copy);
    $gw->await_events(3, type => 'mesh.call.completed');

    ok !$dispatch->answered, 'the reply waits for the slowest';

    mock->release('art');

    is outline($dispatch->reply), 'completed: art 200, copy 200, legal 200',
      "and keeps the edges' order";
};

scenario 'a wide dispatch sends 64 at a time' => sub {
    my @targets = map { "copy$_" } 1 .. 70;
    my $gw      = mesh(
        join "\n  ",
        "mesh: {max_chain_events: 70}\nagents:",
        'planner: {can_call: [' . join(', ', @targets) . ']}',
        map { "$_: {}" } @targets
    );

    mock->plan($_ => 'hold=wide') for @targets;

    my $reply = $gw->dispatch(planner($gw), wait => 0);

    mock->await('', 1 + 64);

    is_deeply tally(map { $_->{state} } $gw->run_of($reply)->{steps}->@*),
      { sent => 64, ready => 6 }, 'the rest wait their turn';

    mock->release('wide');

    is $gw->await_results($reply)->{status}, 'completed', 'and get it';
};

scenario 'a failed branch does not sink the others' => sub {
    my $gw   = desk();
    my @from = planner($gw);

    mock->plan(art => { status => 500, body => { error => 'No ink.' } });
    $gw->post('agents/legal/open');

    my $reply = $gw->dispatch(@from)->json;

    has $reply,
      {
        status  => 'partial',
        missing => [qw(art legal)],
        results => [
            { status => 500, error => qr/./, body => { error => 'No ink.' } },
            { status => 200, error => undef },
            { status => 503, error => 'CircuitOpen', detail => qr/./ },
        ],
      },
      'the reply says what is missing, and why';
    has $gw->get("dead-letters/$reply->{results}[0]{dead_letter}"),
      { agent => 'art', caller => 'planner' }, 'the failure is a dead letter';

    mock->plan(copy => 'status=404');

    has $gw->dispatch(planner($gw, 'two'))->json,
      { status => 'failed', missing => [qw(art copy legal)] },
      'with no success it has failed';
};

scenario 'completion_threshold' => sub {
    for my $case (
        [ 66, 'completed', 'partial' ],
        [ 67, 'partial',   'partial' ],
        [ 0,  'completed', 'completed' ]
      )
    {
        my ($threshold, @wanted) = @$case;
        my $gw   = desk(rules => "completion_threshold: $threshold");
        my @from = planner($gw);
        my @got;

        mock->clear;

        for my $agent (qw(art copy legal)) {
            mock->plan($agent => 'status=400');
            push @got, $gw->dispatch(@from)->json->{status};
        }

        is "@got", "@wanted failed", "$threshold%, with 2, 1 and 0 of 3";

        $gw->stop;
    }
};

scenario 'absent yields are filled before the edges are read' => sub {
    my $gw = mesh(<<~'YAML');
        agents:
          planner:
            yields: {ok: boolean, n: number, s: string, l: list, o: object}
            can_call: [{agent: art, condition: ok == false}]
          art: {}
        YAML

    my @from = planner($gw);

    is outline($gw->dispatch(@from, body => { n => 'kept', more => 1 })),
      'completed: art 200', 'the condition holds on the empty value';
    has handoffs('art'),
      [ { ok => 'false', n => 'kept', s => '', l => [], o => {}, more => 1 } ],
      'which the target gets, beside what was there';
    is $gw->call(art => @from, body => {})->verdict, '403 ConditionNotMet',
      'a direct call is not filled';
};

scenario 'a filled field does not get past a review' => sub {
    my $gw = desk(
        planner => 'yields: {amount: number}',
        legal   => 'review: {when: amount > 100, hold: 0}'
    );

    my @from = planner($gw);

    is $gw->dispatch(@from, body => { amount => 0 })->json->{status},
      'completed', "the agent's own 0 passes";
    is outline($gw->dispatch(@from, body => { sum => 5000 })),
      'partial: art 200, copy 200, legal ReviewPending',
      "the gateway's does not";
};

scenario 'a branch has its fallbacks and its contract' => sub {
    my $gw = desk(
        art   => 'fallback: [spare]',
        copy  => 'fallback: [{response: {text: Later.}}]',
        legal => 'yields: {ok: boolean}, enforce_yields: true',
    );

    $gw->post('agents/art/open');
    mock->plan(copy => 'status=500');
    answers(spare => { image => 'stock.png' }, legal => { ok => 'yes' });

    has $gw->dispatch(planner($gw))->json,
      {
        missing => ['legal'],
        results => [
            { degraded => qr/spare/, body  => { image => 'stock.png' } },
            { degraded => qr/./,     body  => { text  => 'Later.' } },
            { status   => 502,       error => 'YieldContractFailure' },
        ],
      },
      'a stand-in is a success, and is marked';
};

scenario 'a branch is retried, under one key' => sub {
    my $gw = mesh(<<~'YAML');
        mesh: {backoff: {base: 1ms, max: 2ms}}
        agents:
          planner: {can_call: [art, copy]}
          art: {idempotent: true}
          copy: {}
        YAML

    mock->plan($_ => 'status=503', '') for qw(art copy);

    is outline($gw->dispatch(planner($gw))), 'partial: art 200, copy 503',
      'if its agent is idempotent';

    my @keys = mock->headers(art => 'Idempotency-Key');

    has \@keys, [ qr/./, $keys[0] ], 'both attempts have it';
};

scenario 'branches share the cap' => sub {
    my $gw   = desk(mesh => 'max_chain_events: 2');
    my @from = planner($gw);

    is_deeply tally(map { $_->{error} // 'ok' }
          $gw->dispatch(@from)->json->{results}->@*),
      { ok => 2, ChainCapExceeded => 1 }, 'the third is one too many';
    is outline($gw->dispatch(@from)), '403 SessionHalted',
      'and the next dispatch is refused as a whole';
    is scalar $gw->runs, 1, 'without a run';
};

scenario 'a dispatch needs a true context' => sub {
    my $gw = desk();

    is outline($gw->dispatch(session => 'one')), '403 ContextMissing', 'none';
    is outline($gw->dispatch(context => 'made-up')), '403 ContextInvalid',
      'a false one';
    is_deeply [ mock->count, $gw->runs ], [0], 'neither begins anything';
};

scenario 'an agent that the gateway cannot address' => sub {
    my $gw = gateway(policy => <<~'YAML');
        agents:
          planner: {can_call: [art, copy]}
          art: {path: /agents/art/draw}
          copy: {}
        YAML

    has $gw->dispatch(planner($gw))->json->{results},
      [ { status => 200 }, { error => 'NotDispatchable', detail => qr/path/ } ],
      'is told from one that has a path';
    has [ mock->received('art') ], [ { target => '/agents/art/draw' } ],
      'which is used';
};

scenario 'a held branch goes on once it is decided' => sub {
    my $gw = desk(
        workers => 2,
        copy    => 'review: {hold: 1h}',
        legal   => 'agent_type: human, hold: 1h'
    );

    my $dispatch = $gw->begin_run(dispatch => planner($gw));

    mock->await('art');
    $gw->decide($gw->await_item(kind => 'question'), 'cleared');

    is mock->count('copy'), 0, 'the reviewed one waits, and no other';

    $gw->decide($gw->await_item(kind => 'pause'), 'approve');

    has $dispatch->reply->json,
      {
        status  => 'completed',
        results => [
            { agent => 'art' },
            { agent => 'copy' },
            {
                body => { human_decision => 'cleared', from_agent => 'planner' }
            }
        ]
      },
      'the caller sees only a slow reply';
};

scenario 'a branch that meets a halt is missing, and goes on' => sub {
    my $gw = desk(
        copy  => 'review: {hold: 1h}',
        legal => 'review: {pattern: handover}'
    );

    my $dispatch = $gw->begin_run(dispatch => planner($gw));

    $gw->await_events(1, type => 'session.halted');
    $gw->decide($gw->await_item(kind => 'pause'), 'approve');

    my $reply = $dispatch->reply;

    is outline($reply),
      'partial: art 200, copy SessionHalted, legal ReviewPending',
      'the caller is not held for it';

    $gw->decide($gw->await_item(kind => 'handover'), 'approve');

    is outline($gw->await_results($reply)),
      'completed: art 200, copy 200, legal 200', 'resumed, it is sent';
    is_deeply calls(), { art => 1, copy => 1, legal => 1 }, 'once';
};

scenario 'branches that outlast their hold are missing, and go on' => sub {
    my $gw = desk(
        art   => 'review: {pattern: queue}',
        copy  => 'review: {hold: 20ms}',
        legal => 'agent_type: human, hold: 0'
    );

    my $reply = $gw->dispatch(planner($gw));

    has $reply->json,
      {
        missing => [qw(art copy legal)],
        results => [
            { status => 202, ticket => qr/./ },
            ({ status => 409, ticket => qr/./, error => 'ReviewPending' }) x 2,
        ]
      },
      'each has a ticket';
    is_deeply [ map { $gw->ticket($_->{ticket})->{kind} }
          $reply->json->{results}->@* ], [qw(queue pause question)],
      'of its own item';
    has $gw->ticket($reply->json->{ticket}),
      { kind => 'dispatch', status => 'pending' }, 'and so has the whole';

    $gw->decide($gw->await_item(agent => 'art'),   'approve');
    $gw->decide($gw->await_item(agent => 'copy'),  'reject');
    $gw->decide($gw->await_item(agent => 'legal'), 'cleared');

    is outline($gw->await_results($reply)),
      'partial: art 200, copy ReviewRejected, legal 200',
      'which shows the outcome';
    is_deeply calls, { art => 1 }, 'only the approved one was called';
};

scenario 'sent again, a dispatch asks and calls nobody twice' => sub {
    my $gw    = desk(legal => 'review: {hold: 0}');
    my @from  = planner($gw);
    my $first = $gw->dispatch(@from);

    has $gw->dispatch(@from)->json,
      { run => $first->json->{run}, missing => ['legal'] },
      'while its item is open';

    $gw->decide($gw->await_item, 'approve');
    $gw->await_results($first);

    has $gw->dispatch(@from)->json,
      { run => $first->json->{run}, status => 'completed' }, 'and afterwards';
    is_deeply [ calls, scalar $gw->inbox ],
      [ { art => 1, copy => 1, legal => 1 }, 1 ], 'one call each, one item';
    has $gw->dispatch(@from, body => { other => 1 })->json,
      { missing => ['legal'] }, 'another output needs its own approval';
};

scenario 'only a key makes an ordinary dispatch the same' => sub {
    my $gw   = desk();
    my @from = planner($gw);

    $gw->dispatch(@from) for 1, 2;

    is mock->count('art'), 2, 'without one it is sent twice';

    my @runs = map { $gw->dispatch(@from, once => 'key')->json } 1, 2;

    is_deeply $runs[1], $runs[0], 'with one, the reply is repeated';
    is outline($gw->dispatch(@from, once => 'key', body => { other => 1 })),
      '422 IdempotencyKeyReused', 'but not for another output';
    is mock->count('art'), 3, 'and the calls are not';
};

scenario 'chain_completion_timeout names the branch that is late' => sub {
    my $gw = desk(manager => 'chain_completion_timeout: 500ms');

    mock->plan(copy => 'hold=late');

    my $reply = $gw->dispatch(planner($gw));
    my ($copy) = grep { $_->{agent} eq 'copy' } $reply->json->{results}->@*;

    has $copy, { status => 504, error => 'ChainIncomplete' }, 'to the caller';
    has $gw->await_item(agent => 'copy'), { code => 'ChainIncomplete' },
      'and to a person';

    mock->release('late');

    is $gw->await_results($reply)->{status}, 'completed',
      'it is not broken off';
    is scalar $gw->events(type => 'manager.chain.incomplete', agent => 'copy'),
      1, 'and is flagged once';
};

scenario 'a caller that hangs up stops nothing' => sub {
    my $gw = desk();

    mock->plan(art => 'hold=gone');

    my $dispatch = $gw->begin_run(dispatch => planner($gw));

    mock->await('art');
    $dispatch->hang_up;
    $gw->get('status');
    mock->release('gone');

    has [ $gw->await_events(1, type => 'workflow.complete') ],
      [ { detail => 'completed' } ], 'the run ends well';
};

done_testing;

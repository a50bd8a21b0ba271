# POST /v1/entry/NAME: whole runs, through loops, limits and people.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::More;

# Each option is YAML for the place it names.
sub chain (%o) {
    $o{$_} //= '' for qw(mesh entry draft edit);

    return mesh(<<~"YAML", ($o{with} // [])->@*);
        entry_points: [{name: story, target: draft, $o{entry}}]
        mesh: {$o{mesh}}
        manager: {coordination_rules: {max_retries: 0}}
        agents:
          draft: {can_call: [edit], $o{draft}}
          edit: {can_call: [print], $o{edit}}
          print: {}
          spare: {can_call: [shred]}
          shred: {}
          planner: {originates: true, can_call: [edit]}
        YAML
}

# A critic that is never content, unless it is given another plan.
sub loop (%o) {
    $o{$_} //= '' for qw(mesh rules edge);

    answers(critic => { again => 1 });

    return mesh(<<~"YAML", workers => 2);
        entry_points: [{name: story, target: writer}]
        mesh: {$o{mesh}}
        manager: {coordination_rules: {$o{rules}}}
        agents:
          writer: {can_call: [critic]}
          critic: {can_call: [{agent: writer, condition: again == 1, $o{edge}}]}
          editor: {can_call: [print]}
          print: {}
        YAML
}

sub lawyer ($settings = '') {
    return mesh(<<~"YAML", workers => 2);
        entry_points:
          - {name: story, target: draft}
          - {name: ask, target: lawyer}
        agents:
          draft: {can_call: [lawyer]}
          lawyer: {agent_type: human, $settings
            can_call: [
              {agent: print, condition: "human_decision == 'publish'"},
              {agent: shred, condition: "human_decision == 'spike'"}]}
          print: {}
          shred: {}
        YAML
}

# Begins a run in the session "one", and returns the 202 once it has paused.
sub paused ($gw, $entry = 'story') {
    my $reply = $gw->enter($entry, session => 'one', wait => 0);

    $gw->await_run($reply, 'paused');

    return $reply;
}

sub history ($gw) {
    return join ' ',
      map { $_->{type} =~ s/.*\.//r } $gw->events(type => 'workflow.*');
}

scenario 'each answer is the next call' => sub {
    my $gw = chain(with => [ workers => 2 ]);

    answers(map { $_ => { by => $_ } } qw(draft edit print));

    my $reply = $gw->enter(story => session => 'one', body => { by => 'me' });

    has $reply->json,
      {
        status  => 'completed',
        session => 'one',
        missing => [],
        results =>
          [ { agent => 'print', caller => 'edit', body => { by => 'print' } } ],
      },
      'the reply has the last output';
    is_deeply [ map { handoffs($_)->@* } qw(draft edit print) ],
      [ map { +{ by => $_ } } qw(me draft edit) ], 'each got the one before';

    my %all = (
        'mesh-session'     => 'one',
        'x-correlation-id' => $reply->header('X-Correlation-ID')
    );

    has [ map { $_->{headers} } mock->received ],
      [
        { %all, 'mesh-depth' => 1, 'mesh-caller' => undef },
        { %all, 'mesh-depth' => 2, 'mesh-caller' => 'draft' },
        { %all, 'mesh-depth' => 3, 'mesh-caller' => 'edit' },
      ],
      'as an entry call and two hops';
    has $gw->settle->get('sessions/one'), { hops => 2, calls => 3 },
      'which is how they count';

    my @calls = map { $_->{call} } $gw->run_of($reply)->{steps}->@*;

    has [ $gw->events(type => 'mesh.call.admitted') ],
      [
        { call => $calls[0], parent => undef },
        { call => $calls[1], parent => $calls[0] },
        { call => $calls[2], parent => $calls[1] },
      ],
      'and how they are on record';
    is history($gw), 'started complete', 'beside the run';
};

scenario 'answers choose the branches' => sub {
    my $gw = mesh(<<~'YAML');
        entry_points: [{name: ticket, target: triage}]
        agents:
          triage:
            can_call:
              - {agent: billing, condition: "kind == 'bill'"}
              - {agent: pager, condition: urgency > 8}
          billing: {can_call: [ledger]}
          pager: {}
          ledger: {}
        YAML

    for my $case (
        [ bill  => 1, 'ledger 200' ],
        [ crash => 9, 'pager 200' ],
        [ bill  => 9, 'pager 200, ledger 200' ],
        [ chat  => 1, 'triage 200' ],
      )
    {
        my ($kind, $urgency, $last) = @$case;

        answers(triage => { kind => $kind, urgency => $urgency });

        is outline($gw->enter('ticket')), "completed: $last", $last;
    }

    answers(triage => { kind => 'bill', urgency => 9 });
    mock->plan(pager => 'status=400');

    is outline($gw->enter('ticket')), 'partial: pager 400, ledger 200',
      'one that fails does not stop the other';
};

scenario 'a failed step ends its chain' => sub {
    my $gw = chain();

    mock->plan(edit => 'status=500');

    has $gw->enter('story')->json,
      {
        status  => 'failed',
        missing => ['edit'],
        results => [ { agent => 'edit', status => 500, dead_letter => qr/./ } ]
      },
      'it is the result';
    is reached, 'draft edit', 'its error is nobody\'s input';
};

scenario 'text goes on as it is, and gzip is undone' => sub {
    my $gw = chain();

    mock->plan(draft => 'body=Plain+words');
    mock->plan(edit  => { body => { n => 1 }, gzip => 1, chunked => 1 });
    $gw->enter('story');

    is_deeply [ map { $_->{body} } mock->received ],
      [ '{}', 'Plain words', '{"n":1}' ], 'along edges with no condition';
};

scenario 'an output may be as large as mesh_body_limit' => sub {
    my $gw = chain(with => [ agents => 'mesh_body_limit 200k;' ]);

    mock->plan(draft => map { "body=1&size=$_" } 204_800, 204_801);

    is outline($gw->enter('story')), 'completed: print 200', 'it passes';
    is_deeply [ mock->headers(edit => 'Content-Length') ], [204_800], 'whole';
    has $gw->enter('story')->json->{results},
      [ { agent => 'draft', error => 'ReplyTooLarge' } ], 'a byte more fails';

    mock->plan(draft => 'body=1&size=204801&gzip');

    is outline($gw->enter('story')), 'failed: draft ReplyTooLarge',
      'however small it is on the wire';
};

scenario "a fallback's answer follows the first agent's edges" => sub {
    my $gw = chain(edit => 'fallback: [spare]');

    $gw->post('agents/edit/open');

    is outline($gw->enter('story')), 'completed: print 200', 'to the end';
    is reached,                      'draft spare print',    'and not its own';
};

scenario 'what is refused before there is a run' => sub {
    my $gw = chain(entry => 'condition: pages > 0');
    my @ok = (body => { pages => 1 });

    my $context = $gw->context_of(draft => @ok, session => 'one');

    is $gw->enter($_, @ok)->status, 404, "no entry point is named $_"
      for qw(other edit);
    is outline($gw->enter('story')), '403 ConditionNotMet', 'its condition';
    like outline($gw->enter(story => @ok, context => $context)), qr/^40[03] /,
      'a caller with a context, which would shed its caps';

    $gw->post('sessions/one/halt');

    is outline($gw->enter(story => @ok, session => 'one')), '403 SessionHalted',
      'a halted session';
    is_deeply [ mock->count, $gw->runs ], [1], 'none began anything';
};

scenario 'a slow run gives a ticket' => sub {
    my $gw = chain(with => [ workers => 2 ]);

    mock->plan(edit => 'hold=slow');

    my $reply  = $gw->enter(story => wait => 0, once => 'key');
    my $ticket = $reply->header('Mesh-Ticket');

    has [ $reply->status, $reply->json ],
      [ 202, { status => 'running', ticket => $ticket } ], 'with 202';

    mock->await('edit');

    has $gw->ticket($reply),
      { kind => 'entry', state => 'running', status => 'pending' },
      'it shows that the run goes on';

    my @waiting = (
        $gw->open_connection->request(
            GET => "/agent-api/v1/tickets/$ticket?wait=3600"
        ),
        $gw->begin_run('entry/story', once => 'key')
    );

    mock->release('slow');

    is_deeply [ map { outline $_->reply } @waiting ],
      [ ('completed: print 200') x 2 ],
      'one may wait at the ticket, or ask again with the same key';
    is reached, 'draft edit print', 'it is one run';
};

scenario 'a loop ends when its condition no longer holds' => sub {
    my $gw = loop();

    mock->plan(critic => map { +{ body => { again => $_ } } } 1, 1, 0);

    is outline($gw->enter('story')), 'completed: critic 200', 'it completes';
    is reached, join(' ', ('writer critic') x 3), 'in the third round';
};

for my $case (
    [ edge  => 'max_traversals: 2',   EdgeExhausted     => 6,  'active' ],
    [ mesh  => 'max_chain_events: 4', ChainCapExceeded  => 5,  'halted' ],
    [ rules => 'max_agent_calls: 4',  CallLimitExceeded => 4,  'halted' ],
    [ rules => 'max_call_depth: 3',   CallDepthExceeded => 3,  'active' ],
    [ mesh  => '',                    ChainCapExceeded  => 51, 'halted' ],
  )
{
    my ($place, $limit, $code, $calls, $state) = @$case;

    scenario "a loop stops as a direct one does: {$limit}" => sub {
        my $gw = loop($place => $limit);

        has $gw->enter(story => session => 'run')->json,
          { status => 'failed', results => [ { error => $code } ] },
          "with $code";
        is mock->count, $calls, "after $calls calls";

        mock->clear;

        my $direct = $gw->call(
            writer => session => 'direct',
            body   => { again => 1 },
            ask    => { call  => join ',', ('critic,writer') x 30 }
        );

        is_deeply [ $direct->json->{code}, mock->count ], [ $code, $calls ],
          'as when the agents call each other';
        has [ map { $gw->settle->get("sessions/$_") } qw(run direct) ],
          [ ({ state => $state, calls => $calls }) x 2 ], "both are $state";
        is_deeply [ $gw->escalations(session => 'run') ],
          [ $gw->escalations(session => 'direct') ], 'and escalate alike';
    };
}

scenario 'a loop that doubles in each round stops at the cap' => sub {
    my $gw = mesh(<<~'YAML', workers => 2);
        agents:
          left: {can_call: [left, right]}
          right: {can_call: [left, right]}
        YAML

    is $gw->enter('left')->json->{status}, 'failed', 'the run fails';
    is mock->count, 51, 'after an entry call and 50 hops';
    is_deeply [ $gw->escalations ], ['ChainCapExceeded'], 'and escalates once';
};

scenario 'on_exhausted leads out of a loop' => sub {
    my $gw = loop(edge => 'max_traversals: 1, on_exhausted: editor');

    is outline($gw->enter('story')), 'completed: print 200', 'it completes';
    is reached, 'writer critic writer critic editor print',
      "by the editor's edges";
    is_deeply [ mock->headers(print => 'Mesh-Caller') ], ['editor'],
      'and in its name';
};

scenario 'chain_scope: session counts across runs' => sub {
    my $gw = chain(mesh => 'max_chain_events: 3');

    is_deeply [ map { outline $gw->enter(story => session => 'chat') } 1 .. 3 ],
      [
        'completed: print 200',
        'failed: print ChainCapExceeded',
        '403 SessionHalted'
      ],
      'the second reaches the cap';
};

scenario 'chain_scope: turn counts each run afresh' => sub {
    my $gw = chain(mesh => 'max_chain_events: 2, chain_scope: turn');

    mock->plan(draft => 'hold=both');

    my @runs = map { $gw->begin_run('entry/story', session => 'chat') } 1 .. 3;

    mock->await(draft => 3);
    mock->release('both');

    is_deeply [ map { outline $_->reply } @runs ],
      [ ('completed: print 200') x 3 ], 'even those that overlap';
};

scenario 'a halt stops a run at its next step' => sub {
    my $gw = chain();

    mock->plan(edit => 'hold=halt');

    my $run = $gw->begin_run('entry/story', session => 'one');

    mock->await('edit');
    $gw->post('sessions/one/halt');
    mock->release('halt');

    is outline($run->reply), 'failed: print SessionHalted', 'which is refused';
};

scenario "a person's answer chooses the branch" => sub {
    my $gw = lawyer();

    answers(draft => { text => 'A scoop.' });

    my $reply = paused($gw);
    my $item  = $gw->await_item;

    has $gw->item($item->{id}),
      {
        kind    => 'question',
        caller  => 'draft',
        agent   => 'lawyer',
        handoff => { text => 'A scoop.' }
      },
      'the step is a question';
    has $gw->run_of($reply)->{steps},
      [ { state => 'done' }, { state => 'waiting', item => $item->{id} } ],
      'for which the run waits';

    $gw->decide($item, publish => data => { page => 1 });

    is outline($gw->await_results($reply)), 'completed: print 200',
      'it goes on by itself';
    has handoffs('print'),
      [
        {
            human_decision => 'publish',
            human_message  => 'publish',
            human_data     => { page => 1 },
            from_agent     => 'draft'
        }
      ],
      'with the answer';
    is history($gw), 'started paused resumed complete', 'all is on record';
    has $gw->settle->get('sessions/one'), { hops => 2, calls => 3 },
      'the question counts once';
};

scenario 'a person may be the first step, and the last' => sub {
    my $gw = lawyer();

    for my $case ([ spike => 'shred' ], [ maybe => 'lawyer' ]) {
        my ($answer, $last) = @$case;
        my $run = $gw->begin_run('entry/ask', session => 'one');

        $gw->decide($gw->await_item, $answer);

        is outline($run->reply), "completed: $last 200",
          "'$answer' ends at $last, for a caller that waits";
    }
};

scenario 'a loop asks its person each time round' => sub {
    my $gw = mesh(<<~'YAML');
        agents:
          draft: {can_call: [lawyer]}
          lawyer: {agent_type: human,
            can_call: [{agent: draft, condition: "human_decision == 'redo'"}]}
        YAML

    my $run = $gw->begin_run('entry/draft');

    $gw->decide($gw->await_item, $_) for qw(redo redo fine);

    has $run->reply->json->{results},
      [ { body => { human_decision => 'fine' } } ],
      'though the draft is the same';
    is reached, 'draft draft draft', 'and no answer is used twice';
};

scenario 'a question that times out goes on with its fallback' => sub {
    my $gw = lawyer('human_timeout_seconds: 50ms, fallback_on_timeout: true, '
          . 'fallback_response: {human_decision: spike},');

    is outline($gw->enter('story')), 'completed: shred 200', 'along its edge';
    has handoffs('shred'), [ { timeout => 'true' } ], 'marked as a timeout';
};

scenario 'with no fallback, silence moves nothing' => sub {
    my $gw    = lawyer('human_timeout_seconds: 50ms,');
    my $reply = paused($gw);

    $gw->await_events(1, type => 'human.input.timeout');

    is_deeply [ $gw->run_of($reply)->{state}, reached ], [qw(paused draft)],
      'the run still waits';

    $gw->decide($gw->await_item(kind => 'question'), 'publish');

    is outline($gw->await_results($reply)), 'completed: print 200',
      'for a late answer';
};

for my $pattern (qw(pause queue handover)) {
    scenario "a $pattern in a run" => sub {
        my $gw = chain(
            edit => "review: {when: cost > 100, pattern: $pattern}",
            with => [ workers => 2 ]
        );

        my $decided = sub ($session, @decision) {
            mock->clear;
            answers(draft => { cost => 500 });

            my $reply = $gw->enter(story => session => $session, wait => 0);

            $gw->await_run($reply, 'paused');

            is reached, 'draft', 'the run stops before the agent';
            like $gw->run_of($reply)->{steps}[-1]{detail}, qr/by itself/,
              'and nobody is told to send it again';

            $gw->decide($gw->await_item(kind => $pattern), @decision);

            return $gw->await_results($reply);
        };

        is outline($decided->(one => 'approve')), 'completed: print 200',
          'approved, it goes on';
        is_deeply handoffs('edit'), [ { cost => 500 } ], 'with one call';

        is outline($decided->(two => 'approve', correction => { cost => 200 })),
          'completed: print 200', 'corrected, it goes on';
        is_deeply handoffs('edit'), [ { cost => 200 } ], 'with the correction';

        my $refusal =
          $pattern eq 'handover'
          ? { error => 'SessionHalted' }
          : { error => 'ReviewRejected', detail => qr/Too dear/ };

        has $decided->(three => 'reject', message => 'Too dear.'),
          { status => 'failed', results => [$refusal] }, 'rejected, it fails';
        is reached, 'draft',                       'and nobody else is called';
        is scalar $gw->inbox(kind => $pattern), 3, 'each run asked once';
    };
}

# A run whose "print" has come up after a handover of its other branch.
sub handed_over (%settings) {
    my $gw = mesh(<<~'YAML', %settings);
        agents:
          draft: {can_call: [edit, check]}
          edit: {can_call: [print]}
          check: {can_call: [legal]}
          legal: {review: {pattern: handover}}
          print: {}
        YAML

    mock->plan($_ => "hold=$_") for qw(edit check);

    my $reply = $gw->enter(draft => session => 'one', wait => 0);

    mock->await($_) for qw(edit check);
    mock->release('check');
    $gw->await_events(1, type => 'session.halted');
    mock->release('edit');

    has $gw->await_run($reply, 'paused')->{steps}[-1],
      { agent => 'print', state => 'waiting', code => 'SessionHalted' },
      'a step of another branch waits';

    return ($gw, $reply);
}

scenario 'a handover holds the other branches' => sub {
    my ($gw, $reply) = handed_over(workers => 2);

    $gw->restart('KILL')->decide($gw->await_item, 'approve');

    is outline($gw->await_results($reply)), 'completed: legal 200, print 200',
      'approved, both go on';
    is mock->count('print'), 1, 'with one call';
};

scenario 'a rejected handover leaves them to an operator' => sub {
    my ($gw, $reply) = handed_over();

    $gw->decide($gw->await_item, 'reject');

    wait_until 'its own step has failed',
      sub { $gw->run_of($reply)->{steps}[-2]{state} eq 'failed' };

    is mock->count('print'), 0, 'the halt stands';

    $gw->post('sessions/one/resume');

    is outline($gw->await_results($reply)),
      'partial: legal SessionHalted, print 200', 'until it is lifted';
};

scenario 'a rollback ends the wait for a resume' => sub {
    my ($gw, $reply) = handed_over();

    $gw->admin(POST => 'sessions/one/rollback');

    is outline($gw->await_results($reply)),
      'failed: legal Operator, print Operator', 'the run fails';
};

scenario 'a run follows a second review' => sub {
    my $gw    = chain(edit => 'review: {pattern: pause}');
    my $reply = paused($gw);

    $gw->decide($gw->await_item, 'escalate');

    my $second = $gw->await_item(skill => 'manager');

    is reached, 'draft', 'the first decision lets nothing pass';

    $gw->decide($second, 'approve');

    is outline($gw->await_results($reply)), 'completed: print 200',
      'the second does';
};

scenario "one run's approval is not another's" => sub {
    my $gw   = chain(edit => 'review: {pattern: pause}');
    my @runs = map { paused($gw) } 1, 2;

    $gw->decide(($gw->await_inbox(2))[1], 'approve');
    $gw->await_results($runs[1]);

    is_deeply [ $gw->run_of($runs[0])->{state}, mock->count('edit') ],
      [ paused => 1 ], 'though the session and the call are the same';
};

scenario 'runs under mesh_caller' => sub {
    my $gw = chain(with => [ http => $CALLERS ]);

    is outline($gw->enter(story => key => 'shop', session => 'one')),
      'completed: print 200', 'steps need no key of their own';
    is_deeply [ mock->headers('', 'X-Api-Key') ], [ (undef) x 3 ],
      "and carry no caller's";
    is outline($gw->enter(story => key => 'rival', session => 'one')),
      '400 BadRequest', "the session is its creator's";
    is outline($gw->enter(story => key => 'edit')), '403 ContextMissing',
      'an agent cannot begin afresh';
    is outline($gw->dispatch(key => 'planner', session => 'two')),
      'completed: edit 200', 'one that originates dispatches by its name';
    is outline($gw->dispatch(key => 'draft', session => 'three')),
      '403 ContextMissing', 'any other needs a context';

    my ($context) = mock->headers(edit => 'Mesh-Context');

    is outline($gw->dispatch(key => 'draft', context => $context)),
      '403 ContextInvalid', 'which must be its own';
    is outline($gw->dispatch(key => 'edit', context => $context)),
      'completed: print 200', 'as that of a step is';
};

done_testing;

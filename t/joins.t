# wait_for: a step that goes once, when enough branches have come in.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::More;

# The brief goes to each agent that its "to" lists, and they all call the
# editor.  Those that are "held" answer once they are released by name.
sub newsroom ($wait_for, %o) {
    $o{$_} //= '' for qw(editor art);

    for my $agent (qw(facts quotes art)) {
        my $held = grep { $_ eq $agent } ($o{held} // [])->@*;

        mock->plan(
            $agent => {
                body => { $agent => 1, last => $agent },
                $held ? (hold => $agent) : ()
            }
        );
    }

    mock->plan(brief => 'echo');

    return mesh(<<~"YAML", workers => 2);
        entry_points: [{name: story, target: brief}]
        agents:
          brief:
            can_call:
              - {agent: facts, condition: "'facts' in to"}
              - {agent: quotes, condition: "'quotes' in to"}
              - {agent: art, condition: "'art' in to"}
              - {agent: editor, condition: "'editor' in to"}
          facts: {can_call: [editor]}
          quotes: {can_call: [editor]}
          art: {can_call: [editor], $o{art}}
          editor: {wait_for: $wait_for, $o{editor}}
        YAML
}

sub story ($gw, @to) {
    return $gw->enter(story => wait => 0, body => { to => \@to });
}

sub ending ($gw, $reply) { return outline $gw->await_results($reply) }

# Waits until the run has taken in the answers of these agents.
sub await_done ($gw, $reply, @agents) {
    return wait_until "@agents have answered", sub {
        my %state =
          map { @$_{qw(agent state)} } $gw->run_of($reply)->{steps}->@*;
        return !grep { ($state{$_} // '') ne 'done' } @agents;
    };
}

sub editor_state ($gw, $reply) {
    return join ' ', map { $_->{state} }
      grep { $_->{agent} eq 'editor' } $gw->run_of($reply)->{steps}->@*;
}

# Who had contributed to each of the editor's calls.
sub shares () {
    return [ map { join ' ', sort keys $_->{upstream_yields}->%* }
          handoffs('editor')->@* ];
}

scenario 'a list waits for all, and calls once' => sub {
    my $gw    = newsroom('[facts, quotes]', held => ['facts']);
    my $reply = story($gw, qw(facts quotes));

    await_done($gw, $reply, 'quotes');

    is editor_state($gw, $reply), 'joining', 'one is not enough';

    mock->release('facts');

    is ending($gw, $reply), 'completed: editor 200', 'two are';
    is_deeply handoffs('editor'),
      [
        {
            facts           => 1,
            quotes          => 1,
            last            => 'facts',
            upstream_yields => {
                facts  => { facts  => 1, last => 'facts' },
                quotes => { quotes => 1, last => 'quotes' },
            }
        }
      ],
      'their fields are merged, the later winning, and each is kept whole';
    has [ mock->received('editor') ],
      [ { headers => { 'mesh-caller' => 'facts', 'mesh-depth' => 3 } } ],
      'it is a hop from the last to arrive';
    is scalar $gw->events(type => 'workflow.joined'), 1, 'and is on record';
};

scenario 'joins that race keep to their own runs' => sub {
    my $gw = newsroom('facts AND quotes AND art');

    mock->plan($_ => 'echo&hold=all') for qw(facts quotes art);

    my @runs = map {
        $gw->begin_run(
            'entry/story',
            session => 'one',
            body    => { to => [qw(facts quotes art)], n => $_ }
        )
    } 1 .. 8;

    mock->await($_ => 8) for qw(facts quotes art);
    mock->release('all');

    is_deeply tally(map { outline $_->reply } @runs),
      { 'completed: editor 200' => 8 }, 'all complete';
    is_deeply [
        sort map {
            join '',
              map { $_->{n} }
              values $_->{upstream_yields}->%*
        } handoffs('editor')->@*
      ],
      [ map { $_ x 3 } 1 .. 8 ], 'each with one call, of its own three shares';
};

scenario 'OR goes with the first, and the other is late' => sub {
    my $gw    = newsroom('facts OR quotes', held => ['quotes']);
    my $reply = story($gw, qw(facts quotes));

    mock->await('editor');
    mock->release('quotes');

    is ending($gw, $reply), 'completed: quotes 200, editor 200',
      'a late answer is a result';
    is_deeply shares, ['facts'], 'and calls nobody';
};

scenario 'parentheses' => sub {
    my $gw = newsroom('facts AND (quotes OR art)');

    is ending($gw, story($gw, qw(facts art))), 'completed: editor 200',
      'one of the two will do';
    is ending($gw, story($gw, qw(quotes art))), 'failed: editor FanInTimeout',
      'both do not make up for the other side';
};

scenario 'an optional agent is waited for only while it is at work' => sub {
    my $gw = newsroom('facts AND art?', held => ['art']);

    is ending($gw, story($gw, 'facts')), 'completed: editor 200',
      'not if it was never called';

    my $reply = story($gw, qw(facts art));

    await_done($gw, $reply, 'facts');

    is editor_state($gw, $reply), 'joining', 'but if it was';

    mock->release('art');
    $gw->await_results($reply);
    mock->plan(art => 'status=400');

    is ending($gw, story($gw, qw(facts art))), 'partial: art 400, editor 200',
      'until it fails';
    is_deeply shares, [ 'facts', 'art facts', 'facts' ], 'with what there is';
};

scenario 'at the timeout it goes without an optional agent' => sub {
    my $gw = newsroom(
        'facts AND art?',
        held   => ['art'],
        editor => 'wait_for_timeout: 50ms'
    );

    my $reply = story($gw, qw(facts art));

    mock->await('editor');
    mock->release('art');

    is ending($gw, $reply), 'completed: art 200, editor 200', 'which is late';
    is_deeply [ shares, $gw->escalations ], [ ['facts'] ], 'nobody is troubled';
};

scenario 'at the timeout it fails without a required one' => sub {
    my $gw = newsroom(
        '[facts, quotes]',
        held   => ['quotes'],
        editor => 'wait_for_timeout: 50ms'
    );

    my $reply = story($gw, qw(facts quotes));

    has $gw->await_item, { code => 'FanInTimeout', agent => 'editor' },
      'a person is told';

    mock->release('quotes');

    has $gw->await_results($reply),
      {
        missing => ['editor'],
        results => [
            { agent => 'quotes',       status => 200 },
            { error => 'FanInTimeout', detail => qr/quotes/ }
        ]
      },
      'who was missing';
    is mock->count('editor'), 0, 'and coming late does not mend it';
};

scenario 'a join that nothing can meet does not wait for its timeout' => sub {
    my $gw = newsroom('[facts, quotes]', editor => 'wait_for_timeout: 1h');

    is ending($gw, story($gw, 'facts')), 'failed: editor FanInTimeout',
      'an agent that was never called';

    mock->plan(quotes => 'status=400');

    is ending($gw, story($gw, qw(facts quotes))),
      'failed: quotes 400, editor FanInTimeout', 'or one that failed';
};

scenario 'a join binds only those it names, and only in entry runs' => sub {
    my $gw = newsroom('[facts, quotes]');

    is ending($gw, story($gw, 'editor')), 'completed: editor 200',
      'another caller goes at once';

    my ($brief) = mock->headers(brief => 'Mesh-Context');

    $gw->call(facts => context => $brief, body => { to => ['facts'] });

    my @facts = (context => mock->headers(facts => 'Mesh-Context'));

    is outline($gw->dispatch(@facts)), 'completed: editor 200',
      'as does a dispatch';
    is $gw->call(editor => @facts)->verdict, 200, 'and a direct call';
};

scenario 'a join waits for a person, through a crash' => sub {
    my $gw    = newsroom('[facts, art]', art => 'agent_type: human');
    my $reply = story($gw, qw(facts art));

    await_done($gw, $reply, 'facts');

    my $item = $gw->await_item;

    $gw->restart('KILL')->decide($item, 'use the map');

    is ending($gw, $reply), 'completed: editor 200', 'it completes';
    has handoffs('editor'), [ { facts => 1, human_decision => 'use the map' } ],
      'with the share from before';
    is mock->count('facts'), 1, 'which was not asked for again';
};

scenario 'a review reads the merged payload' => sub {
    my $gw = newsroom('[facts, quotes]',
        editor => 'review: {when: facts + quotes == 2}');

    my $reply = story($gw, qw(facts quotes));
    my $item  = $gw->await_item;

    has $gw->item($item->{id})->{handoff}, { facts => 1, quotes => 1 },
      'as does the reviewer';

    $gw->decide($item, 'approve');

    is ending($gw, $reply), 'completed: editor 200', 'one approval is enough';
};

scenario 'a loop joins anew in each round, at the greatest depth' => sub {
    my $gw = mesh(<<~'YAML');
        entry_points: [{name: story, target: brief}]
        agents:
          brief: {can_call: [facts, quotes]}
          facts: {can_call: [check]}
          check: {can_call: [editor]}
          quotes: {can_call: [editor]}
          editor:
            wait_for: [check, quotes]
            can_call: [{agent: brief, condition: again == 1}]
        YAML

    my @rounds = map { +{ body => { round => $_ } } } 1, 2;

    mock->plan($_     => @rounds) for qw(check quotes);
    mock->plan(editor => map { +{ body => { again => $_ } } } 1, 0);

    is outline($gw->enter('story')), 'completed: editor 200', 'it completes';
    is_deeply [ map { $_->{upstream_yields} } handoffs('editor')->@* ],
      [ map { +{ check => { round => $_ }, quotes => { round => $_ } } } 1, 2 ],
      'no share is used twice';
    is_deeply [ mock->headers(editor => 'Mesh-Depth') ], [ 4, 8 ],
      'and the longer branch counts';
};

done_testing;

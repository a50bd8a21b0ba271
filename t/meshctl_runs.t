# meshctl's commands for runs, rollbacks and learned routes.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;

use Test::Mesh::Meshctl;
use Test::Mesh::Scenario;

my $POLICY = <<'YAML';
entry_points:
  - {name: trip, target: planner}
manager:
  routing: {mode: learning, confidence_threshold: 0.6}
agents:
  planner:
    can_call:
      - hotel
      - {agent: flight, condition: fly}
      - {agent: guide, condition: ask}
      - {agent: nowhere, condition: stray}
  hotel: {compensate: cancel}
  flight: {}
  guide: {agent_type: human}
  nowhere: {}
  cancel: {}
YAML

local $ENV{no_proxy} = '127.0.0.1';

sub signed_in ($name, $steps) {
    return scenario $name => sub {
        my $gw = gateway(
            policy  => $POLICY,
            located => [qw(planner hotel flight cancel)]
        );

        local $ENV{MESH_URL}   = url($gw, '/admin');
        local $ENV{MESH_TOKEN} = 'token-of-ada';

        $steps->($gw);
    };
}

# Runs a trip in which the planner takes those edges, and gives the run's id.
sub trip ($gw, $session, @edges) {
    my $wait = (grep { $_ eq 'ask' } @edges) ? 0 : 30;

    mock->plan(planner => { body => { map { $_ => 1 } @edges } });

    return $gw->enter(trip => session => $session, wait => $wait)->json->{run};
}

sub listed (@options) {
    return join ' ', meshctl('runs', @options)->{out} =~ /^(\d+) /gm;
}

sub routes () {
    return join ' ', sort map { $_->{agent} } json('routes')->{items}->@*;
}

signed_in 'runs and their steps' => sub ($gw) {
    prints ['runs'], qr/\AID +STARTED +KIND .* STATE\n\z/;

    mock->plan(flight => 'status=500');

    my $partial = trip($gw, rome => qw(fly stray));
    my $paused  = trip($gw, oslo => 'ask');
    my $item    = $gw->await_item(session => 'oslo')->{id};

    wait_until 'it is paused', sub { listed(qw(--state paused)) eq $paused };

    prints ['runs'], qr/^$partial +\S+Z +entry +trip +rome +4 +ended: partial$/m;

    is listed(),                    "$partial $paused", 'oldest first';
    is listed(qw(--order desc)),    "$paused $partial", 'or newest';
    is listed(qw(--session rome)),  $partial,           'by session';
    is listed(qw(--kind dispatch)), '',                 'by kind';

    prints [ run => $partial ], $_
      for qr/^kind +entry at trip$/m,
      qr/^1 +- +planner +200 +done$/m,
      qr/^2 +1 +planner -> hotel +200 +done \(a result\)$/m,
      qr/^3 +1 +planner -> flight +500 +failed: AgentError, letter \d+/m,
      qr/^4 +1 +planner -> nowhere .* failed: NotDispatchable/m,
      qr/^step 4: \S/m;

    prints [ run => $paused ], qr/ -> guide .* waiting, item $item$/m;
    prints [ inbox => $item ], qr/^run +$paused$/m;
    prints ['status'],         qr/^runs +1 live\nmodel +off$/m;

    prints [qw(events --type workflow.complete)],
      qr/ rome +workflow\.complete .* run $partial .*partial$/m;

    fails [qw(run 99)],             1, qr/no run 99/;
    fails [qw(runs --state asleep)], 1, qr/state.*400/;
};

signed_in 'the status names the model' => sub ($gw) {
    $gw->change(
        policy => $POLICY =~ s/^manager:\n\K/  model: small\n/mr,
        hooks  => ['manager-model']
    )->restart;

    prints ['status'], qr/^model +small; 0 waiting, 0 in flight$/m;
};

signed_in 'rollback' => sub ($gw) {
    my $run = trip($gw, 'rome');

    prints [qw(session rome)], qr/^hotel +cancel +$run +\S+Z +standing$/m;

    prints [ qw(rollback rome --reason), 'a strike' ],
      "session  rome\nto undo  1\n";

    wait_until 'it is undone',
      sub { meshctl(qw(session rome))->{out} =~ /^hotel .* undone$/m };

    is_deeply [ map { from_json($_->{body})->{reason} }
          mock->received('cancel') ], ['a strike'],
      'the compensator is told why';

    prints [qw(rollback rome)], qr/^to undo +0$/m;
    fails [qw(rollback paris)], 1, qr/paris.*404/;
};

signed_in 'a drawing leads to the compensator' => sub ($gw) {
    prints $_, qr/-\.->.*compensate/
      for ['graph'], [ graph => file 'trip.yaml', $POLICY ];
};

signed_in 'routes' => sub ($gw) {
    mock->plan(flight => 'status=500');
    trip($gw, rome => 'fly');

    wait_until 'both are rated', sub { routes() eq 'flight hotel' };

    prints ['routes'], $_
      for qr/\Amode +learning\nthreshold +60\.0%\n\nCALLER /,
      qr/^planner +flight +0\.0% +1 +\S+Z +dropped$/m,
      qr/^planner +hotel +100\.0% +1 +\S+Z +in use$/m;

    prints [ run => trip($gw, oslo => 'fly') ], qr/ -> flight .* skipped$/m;

    fails ['reset-routes'], 2, qr/needs --caller, --agent or --all/;

    prints [qw(reset-routes --caller hotel)], "0 forgotten\n";
    is routes(), 'flight hotel', 'a filter that matches none forgets none';

    prints [qw(reset-routes --caller planner --agent flight --reason fixed)],
      "1 forgotten\n";
    is routes(), 'hotel', 'only that one is gone';

    prints [qw(reset-routes --all)], "1 forgotten\n";
    is routes(), '', 'and then every one';
};

done_testing;

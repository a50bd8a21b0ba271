# GET traffic, against calls that are known.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use List::Util          qw(sum0);
use Test::Mesh::Meshctl qw(prints url);
use Test::Mesh::Util    qw(write_file);

my @ADA = (Authorization => 'Bearer token-of-ada');

my $POLICY = <<'YAML';
entry_points: [planner, clerk]
agents:
  planner: {can_call: [writer, payer]}
  clerk: {can_call: [writer]}
  writer: {}
  payer: {review: [{when: "amount > 10", pattern: queue}]}
  vault: {}
YAML

sub metered (%settings) {
    return gateway(policy => $POLICY, workers => 2, %settings);
}

# By edge: "planner>writer".
sub edges ($gw) {
    return { map { (($_->{caller} // '') . '>' . ($_->{agent} // '') => $_) }
          $gw->get('traffic')->{edges}->@* };
}

# One field of each edge, without its zeroes.
sub counts ($edges, $field) {
    my %counts;

    for my $name (keys %$edges) {
        my $all = $edges->{$name}{$field};

        $counts{$name}{$_} = $all->{$_} for grep { $all->{$_} } keys %$all;
    }

    return \%counts;
}

scenario 'calls are counted by edge, declared or not' => sub {
    my $gw = metered();

    is_deeply edges($gw), {}, 'there are none at first';

    for my $context (map { $gw->context_of($_) } qw(planner clerk)) {
        $gw->call(writer => context => $context);
        $gw->call(writer => context => $context, ask  => 'status=404');
        $gw->call(payer  => context => $context, body => '{"amount":11}');
        $gw->call(vault  => context => $context);
    }

    $gw->call('vault');
    $gw->call(vault => context => 'forged');
    $gw->call('made-up');

    my $edges = edges($gw->settle);

    is_deeply counts($edges, 'total'),
      {
        '>planner'       => { admitted => 1 },
        '>clerk'         => { admitted => 1 },
        'planner>writer' => { admitted => 2, failed => 1 },
        'clerk>writer'   => { admitted => 2, failed => 1 },
        'planner>payer'  => { waiting  => 1 },
        'clerk>payer'    => { refused  => 1 },
        'planner>vault'  => { refused  => 1 },
        'clerk>vault'    => { refused  => 1 },
        '>vault'         => { refused  => 2 },
        '>'              => { refused  => 1 },
      },
      'totals';
    is_deeply counts($edges, 'refusals'),
      {
        (map { $_ => { RouteNotAllowed => 1 } }
              qw(clerk>payer planner>vault clerk>vault)),
        '>vault' => { NotAnEntryPoint => 1, ContextInvalid => 1 },
        '>'      => { UnknownAgent    => 1 },
      },
      'refusals by code';
    is $edges->{'clerk>vault'}{per_minute}{refused}, 1, 'a refusal is recent';
    like $edges->{'clerk>vault'}{last_refusal}, qr/^20.*Z$/, 'and has a time';
    is $edges->{'clerk>writer'}{last_refusal}, undef, 'unless there was none';

    has $gw->get('traffic')->{history}{summary},
      { calls => 13, refused => 6, waiting => 1, failed => 2 }, 'the history';

    local $ENV{MESH_URL}   = url($gw, '/admin');
    local $ENV{MESH_TOKEN} = 'token-of-ada';

    prints ['traffic'], qr/^clerk +writer +enforce +2 +0 +0 +1 +20/m;

    my $metrics = $gw->fetch(GET => '/admin/metrics', \@ADA)->body;

    is_deeply [ $metrics =~ /\{$_,mode="enforce"} (\d+)$/mg ], [2],
      "the metrics sum $_ over its callers"
      for 'agent="vault",code="RouteNotAllowed"',
      'agent="writer",code="CallRejected"';
};

scenario 'a replay counts on the edge of its call' => sub {
    my $gw = metered();

    mock->plan(writer => 'status=500', 'status=200');

    my $reply = $gw->call(writer => context => $gw->context_of('planner'));
    my $id    = $reply->header('Mesh-Dead-Letter');

    $gw->post("dead-letters/$id/replay?force=true");

    is_deeply counts(edges($gw->settle), 'total'),
      {
        '>planner'       => { admitted => 1 },
        'planner>writer' => { admitted => 2, failed => 1 },
      },
      'and not as an entry call';
};

scenario 'observe mode is told apart' => sub {
    my $gw = metered(http => 'mesh_mode observe;');

    is $gw->call('vault')->status, 200, 'a call passes';
    has edges($gw)->{'>vault'},
      { mode => 'observe', refusals => { NotAnEntryPoint => 1 } },
      'that would have been refused';
    has $gw->get('traffic')->{history}{summary},
      { calls => 1, refused => 0, would_refuse => 1 }, 'as the history says';
};

scenario 'a caller that the file lacks gets no series of its own' => sub {
    my $gw = metered(http => 'mesh_mode observe;');

    $gw->call(writer => context => $gw->context_of("stranger$_")) for 1 .. 3;

    has edges($gw)->{'>writer'}, { refusals => { RouteNotAllowed => 3 } },
      'its calls are counted without a name';
    like $gw->fetch(GET => '/admin/metrics', \@ADA)->body,
      qr/^mesh_calls_total\{agent="writer",.*} 3$/m, 'in the metrics too';
};

scenario 'the history outlasts a reload and a killed worker' => sub {
    my $gw     = metered();
    my $series = sub { $gw->get('traffic?range=5m')->{history}{series} };
    my $worker = $gw->call('planner')->header('X-Worker');
    my $calls  = 1;

    wait_until 'the calls span two steps', sub {
        $gw->call('planner');
        $calls++;
        return 1 < grep { $_ } $series->()->{calls}->@*;
    };

    $gw->settle->kill_worker($worker);
    $gw->reload;
    $gw->call('planner');

    my $got = $series->();

    is sum0($got->{calls}->@*), $calls + 1, 'each call is there once';
    is scalar $got->{$_}->@*, 60, "$_ has a value for each step"
      for qw(calls failed p95_ms);
    is $got->{p95_ms}[0], undef, 'a quiet step has no latency';
    ok scalar(grep { defined } $got->{p95_ms}->@*), 'a busy one has';

    is $gw->restart->get('traffic')->{history}{summary}{calls}, 0,
      'a restart starts afresh';
};

scenario 'it needs no store' => sub {
    my $gw = metered();

    $gw->get('status');
    $gw->stop;

    write_file($gw->root . '/store/data.mdb', 'This is no database. ' x 2000);

    $gw->expect_in_log(qr/mesh.*store/)->start->call('planner');

    is_deeply edges($gw)->{'>planner'}{refusals}, { StoreUnavailable => 1 },
      'and shows what is refused for want of one';
    is scalar $gw->get('agents')->{items}->@*, 5, 'beside the agents';
};

scenario 'the range and the step' => sub {
    my $gw    = metered();
    my %steps = ('' => 720, 'step=1m' => 60, 'range=10&step=1h' => 1);

    is scalar $gw->get("traffic?$_")->{history}{series}{calls}->@*, $steps{$_},
      "\"$_\" gives $steps{$_}"
      for sort keys %steps;

    like $gw->fetch(GET => "/admin/v1/traffic?$_", \@ADA)->body,
      qr/a multiple of 5s, up to 1h/, "$_ is refused"
      for qw(range=2h range=0 step=7s step=soon);
};

done_testing;

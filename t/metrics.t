# The metrics, against traffic that is known, and the example alerts.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use List::Util       qw(sum0 uniq);
use Test::Mesh::Util qw(checkout read_file run scratch write_file);

my $RULES  = checkout . '/conf/alerts.yml';
my @READER = (Authorization => 'Bearer token-of-prometheus');

my $POLICY = <<'YAML';
entry_points: [planner, flaky, payer]
mesh:
  max_chain_events: 3
  backoff: {base: 1ms}
  circuit_breaker: {failure_threshold: 2, cooldown: 1h}
manager: {coordination_rules: {max_retries: 2}}
agents:
  planner: {can_call: [writer]}
  writer: {}
  flaky: {idempotent: true, fallback: [{response: {text: Sorry.}}]}
  payer: {}
YAML

sub metered (%settings) {
    return gateway(
        policy  => $POLICY,
        workers => 2,
        files   => {
            'admin.tokens' => "ada:token-of-ada\n"
              . "prometheus:token-of-prometheus:read\n"
        },
        %settings
    );
}

sub scrape ($gw) {
    my $reply = $gw->fetch(GET => '/admin/metrics', \@READER);

    $reply->status == 200 or die 'no metrics: ', $reply->body, "\n";

    return $reply->body;
}

# By series, without the prefix and the quotes: "calls_in_flight{agent=a}".
sub samples ($gw) {
    my @samples = scrape($gw) =~ /^mesh_(\S+) (\S+)$/mg;
    my %samples = map { tr/"//dr } @samples;

    keys %samples == @samples / 2 or die "a series is there twice\n";

    return \%samples;
}

# The samples of one name that are not zero, by their labels.
sub family ($samples, $name) {
    return {
        map { /^$name\{(.*)}$/ && $samples->{$_} ? ($1 => $samples->{$_}) : () }
          keys %$samples
    };
}

sub passes_promtool ($gw, $name) {
    write_file(scratch . '/metrics', scrape($gw));

    return is_deeply [
        run('sh', '-c', 'promtool check metrics < "$0"', scratch . '/metrics')
      ],
      [ 0, '' ], $name;
}

scenario 'calls are counted by edge, across workers' => sub {
    my $gw      = metered();
    my $context = $gw->context_of('planner');
    my @workers = map { $gw->call('planner')->header('X-Worker') } 1 .. 39;

    is scalar(uniq @workers), 2, 'both workers served';

    $gw->flood(5, writer => context => $context);
    $gw->call('writer');
    $gw->call("made-up-$_") for 1 .. 3;
    $gw->call(planner => session => 'one', ask => 'status=404');
    $gw->post('sessions/one/halt');

    my $got = samples($gw->settle);

    is_deeply family($got, 'calls_total'),
      {
        'agent=planner,decision=continue,mode=enforce'               => 41,
        'caller=planner,agent=writer,decision=continue,mode=enforce' => 3,
        'caller=planner,agent=writer,decision=refuse,mode=enforce'   => 2,
        'agent=writer,decision=refuse,mode=enforce'                  => 1,
        'decision=refuse,mode=enforce'                               => 3,
      },
      'calls';
    is_deeply family($got, 'refusals_total'),
      {
        'agent=writer,code=ChainCapExceeded,mode=enforce' => 1,
        'agent=writer,code=SessionHalted,mode=enforce'    => 1,
        'agent=writer,code=NotAnEntryPoint,mode=enforce'  => 1,
        'code=UnknownAgent,mode=enforce'                  => 3,
      },
      'refusals, with no name that a caller made up';
    is_deeply family($got, 'failures_total'),
      { 'agent=planner,code=CallRejected,mode=enforce' => 1 }, 'failures';
    is_deeply family($got, 'halts_total'),
      { map { ("cause=$_,mode=enforce" => 1) } qw(ChainCapExceeded Operator) },
      'halts';
    is_deeply family($got, 'escalations_total'),
      { 'reason=ChainCapExceeded' => 1 }, 'escalations';
    is $got->{'escalations_total{reason=CircuitOpen}'}, 0,
      'a reason is shown before its first escalation';

    my $status = $gw->get('status');
    my $build  = "version=$status->{version},nginx=$status->{nginx}";

    has samples($gw),
      {
        "build_info{$build}" => 1,
        zone_sessions        => 41,
        zone_max_sessions    => $status->{zone}{max_sessions},
        zone_series          => 10,
        zone_histograms      => 2,
        store_up             => 1,
        store_sessions       => 41,
        store_events         => $status->{store}{events},
        store_max_bytes      => 1 << 30,
        events_lost_total    => 0,
      },
      'the gateway itself';

    passes_promtool($gw, 'promtool finds no fault');
};

scenario 'the histogram has the durations that the events have' => sub {
    my $gw   = metered();
    my $slow = $gw->begin(planner => ask => 'hold=slow');

    mock->await(planner => 1);

    is_deeply family(samples($gw), 'calls_in_flight'),
      { 'agent=planner' => 1 }, 'a call is in flight';

    wait_until 'the events span three tenths of a second', sub {
        $gw->call('planner');
        return uniq(map { $_->{time} =~ s/\.\d\K.*//r } $gw->events) >= 3;
    };

    mock->release('slow');
    $slow->reply;

    my @took = map { $_->{duration_ms} }
      $gw->settle->events(agent => 'planner', type => 'mesh.call.completed');
    my $got    = samples($gw);
    my $sum    = sprintf '%.3f', sum0(@took) / 1000;
    my $labels = 'agent=planner,mode=enforce';

    for my $le (qw(0.005 0.01 0.025 0.05 0.1 0.25 0.5 1 2.5 300)) {
        is $got->{"call_duration_seconds_bucket{$labels,le=$le}"},
          scalar(grep { $_ / 1000 <= $le } @took), "up to $le seconds";
    }

    has $got,
      {
        "call_duration_seconds_bucket{$labels,le=+Inf}" => scalar @took,
        "call_duration_seconds_count{$labels}"          => scalar @took,
        "call_duration_seconds_sum{$labels}"            => $sum,
        'calls_in_flight{agent=planner}'                => 0,
      },
      'their count and their sum';
};

scenario 'retries, fallbacks, breakers and dead letters' => sub {
    my $gw = metered(
        hooks  => ['oncall'],
        policy => $POLICY =~ s/manager: \{/$&escalation:
          {targets: [{type: webhook, connection: oncall}]}, /r
    );

    mock->plan(oncall => 'status=503');

    $gw->call(flaky   => ask  => 'status=503') for 1 .. 3;
    $gw->call(payer   => ask  => 'status=500');
    $gw->call(planner => once => 'key');
    $gw->post('agents/writer/open');

    my @reasons = $gw->escalations;
    my $store   = $gw->get('status')->{store};
    my $got     = samples($gw);

    is_deeply family($got, 'retries_total'),
      { 'agent=flaky,code=AgentError,mode=enforce' => 4 }, 'retries';
    is_deeply family($got, 'failures_total'),
      {
        'agent=flaky,code=AgentError,mode=enforce' => 2,
        'agent=payer,code=AgentError,mode=enforce' => 1,
      },
      'a call fails once, however often it was tried';
    is_deeply family($got, 'degradations_total'),
      {
        'agent=flaky,code=AgentError,mode=enforce'  => 2,
        'agent=flaky,code=CircuitOpen,mode=enforce' => 1,
      },
      'degradations';
    is_deeply family($got, 'breaker_state'),
      {
        (map { ("agent=$_,state=closed" => 1) } qw(planner payer)),
        (map { ("agent=$_,state=open"   => 1) } qw(flaky writer)),
      },
      'breakers';
    is_deeply family($got, 'breaker_forced'), { 'agent=writer' => 1 },
      'one is forced';
    is_deeply family($got, 'escalations_total'),
      tally(map { "reason=$_" } qw(RetriesExhausted CircuitOpen DeadLetter)),
      'escalations, with the one that the dead letter raised';
    has $got,
      {
        outbox_webhooks            => scalar @reasons,
        dead_letters_open          => 3,
        dead_letters_bytes         => $store->{dead_letters}{bytes},
        dead_letters_max_bytes     => $store->{dead_letters}{max_bytes},
        dead_letters_dropped_total => 0,
        idempotency_keys           => 1,
      },
      'what the store holds';

    passes_promtool($gw, 'promtool finds no fault');
};

scenario 'tokens count, with those of attempts that failed' => sub {
    my $gw = metered();

    mock->plan(
        flaky => 'status=503&header=Mesh-Tokens:5',
        'header=Mesh-Tokens:30'
    );

    $gw->call('flaky');
    $gw->call(planner => ask => "header=Mesh-Tokens:$_") for 100, 200;
    $gw->call('payer');

    is_deeply family(samples($gw->settle), 'tokens_total'),
      { 'agent=flaky,mode=enforce' => 35, 'agent=planner,mode=enforce' => 300 },
      'by agent';
};

scenario 'only a watched agent has a health' => sub {
    my $gw = metered(policy => <<~'YAML');
        manager: {health_check_interval: 20ms, agent_timeout_threshold: 100ms}
        agents: {silent: {heartbeat: true}, other: {}}
        YAML

    $gw->await_events(1, type => 'healing.unhealthy');

    is_deeply [ scrape($gw) =~ /^mesh_agent_healthy(.*)/mg ],
      ['{agent="silent"} 0'], 'and this one is silent';
    is_deeply family(samples($gw), 'escalations_total'),
      { 'reason=AgentUnhealthy' => 1 }, 'which escalates';
};

scenario 'observe mode is told apart' => sub {
    my $gw = metered(http => 'mesh_mode observe;');

    $gw->flood(4, writer => context => $gw->context_of('planner'));
    $gw->call(payer => ask => 'status=500') for 1 .. 2;

    my $got = samples($gw->settle);

    is_deeply family($got, 'refusals_total'),
      { 'agent=writer,code=ChainCapExceeded,mode=observe' => 1 },
      'what would have been refused';
    is_deeply family($got, 'halts_total'),
      { 'cause=ChainCapExceeded,mode=observe' => 1 }, 'or halted';
    is_deeply family($got, 'breaker_observed'), { 'agent=payer' => 1 },
      'and a breaker that binds nobody';
    is_deeply [ grep { /mode=enforce/ && $got->{$_} } keys %$got ], [],
      'nothing counts as enforced';
};

scenario 'counters outlast folding, a reload and a killed worker' => sub {
    my $gw      = metered();
    my $refused =
      'refusals_total{agent=writer,code=NotAnEntryPoint,mode=enforce}';

    $gw->flood(1000, 'writer');

    cmp_ok scalar $gw->events, '<', 1000, 'refusals were folded';
    is samples($gw)->{$refused}, 1000, 'and each is counted';

    $gw->call('payer');
    $gw->change(policy => $POLICY =~ s/payer/cashier/gr)->reload;
    $gw->call('writer');

    is samples($gw)->{$refused}, 1001, 'a reload keeps the count';
    unlike scrape($gw), qr/payer/, 'and drops an agent that is gone';

    my $held = $gw->begin(planner => ask => 'hold=never');
    my ($request) = mock->await(planner => 1);

    $gw->kill_worker($request->{headers}{'x-worker'});

    has samples($gw->settle),
      {
        $refused                                                     => 1001,
        'failures_total{agent=planner,code=WorkerLost,mode=enforce}' => 1,
        'calls_in_flight{agent=planner}'                             => 0,
      },
      'so does the death of a worker, whose call failed';

    is samples($gw->restart)->{$refused}, undef, 'a restart starts afresh';
};

scenario 'series past the limit go to one overflow series' => sub {
    my @agents = map { "a$_" } 1 .. 60;
    my $gw     = metered(
        http   => 'mesh_zone 256k;',
        policy => 'agents: {' . join(', ', map { "$_: {}" } @agents) . '}',
    );

    for my $agent (@agents) {
        $gw->call($agent);
        $gw->call($agent => context => 'forged');
    }

    my $got = samples($gw->settle);

    is $got->{"zone_$_"}, $got->{"zone_max_$_"}, "there is no room for $_"
      for qw(series histograms);

    my %wanted = (
        calls_total                 => 120,
        refusals_total              => 60,
        call_duration_seconds_count => 60,
    );

    for my $name (sort keys %wanted) {
        my $family = family($got, $name);

        cmp_ok $family->{'overflow=true'}, '>', 0, "$name overflows";
        is sum0(values %$family), $wanted{$name}, 'and misses nothing';
    }

    passes_promtool($gw, 'promtool finds no fault');
};

scenario 'a thousand agents' => sub {
    my @agents = map { "a$_" } 1 .. 1000;
    my $policy = join "\n", 'agents:', map { "  $_: {}" } @agents;
    my $gw     = metered(policy => $policy);
    my $on     = $gw->open_connection;

    $gw->call($_ => context => 'forged', on => $on) for @agents[ 0 .. 899 ];

    my $got = samples($gw);

    is keys family($got, 'breaker_state')->%*, 1000, 'each has its gauges';
    is_deeply family($got, 'calls_total'),
      { map { ("agent=a$_,decision=refuse,mode=enforce" => 1) } 1 .. 900 },
      'and its own count';
};

scenario 'a scrape needs no store' => sub {
    my $gw = metered();

    $gw->get('status');
    $gw->stop;

    write_file($gw->root . '/store/data.mdb', 'This is no database. ' x 2000);

    $gw->expect_in_log(qr/mesh.*store/)->start->call('planner');

    has samples($gw),
      {
        store_up => 0,
        'refusals_total{agent=planner,code=StoreUnavailable,mode=enforce}' => 1,
      },
      'it says that the store is down';
    unlike scrape($gw), qr/dead_letters/, 'and leaves out what it cannot know';

    passes_promtool($gw, 'promtool finds no fault');
};

scenario 'the route' => sub {
    my $gw =
      metered(server => 'location ~ ^/ops/ { mesh_admin admin.tokens; }');

    is $gw->fetch(GET => '/admin/metrics')->status, 401, 'it needs a token';
    is $gw->fetch(GET => "/$_/metrics", \@READER)->header('Content-Type'),
      'text/plain; version=0.0.4; charset=utf-8', "it is text under /$_/"
      for qw(admin ops);
    is $gw->fetch(
        POST => '/admin/metrics',
        [ Authorization => 'Bearer token-of-ada' ]
    )->status, 405, 'and is only read';
};

scenario 'the example alerts, and the manual' => sub {
    my ($code, $output) = run(qw(promtool check rules), $RULES);

    is $code, 0, 'promtool accepts the rules' or diag $output;

    ($code, $output) = run(qw(promtool test rules), checkout . '/t/alerts.yml');

    is $code, 0, 'they fire when they should' or diag $output;

    my %known = scrape(metered()) =~ /^# TYPE (\S+) (\S+)$/mg;
    my $docs  = read_file(checkout . '/docs/metrics.md');

    is_deeply [ grep { !$known{$_} } read_file($RULES) =~ /\b(mesh_\w+_\w+)/g ],
      [], 'they name only metrics that there are';
    is_deeply [ grep { $docs !~ /`$_`/ } sort keys %known ], [],
      'the manual names every one';
};

done_testing;

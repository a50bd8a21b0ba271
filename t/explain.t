# meshctl explain and POST explain, beside the real calls that they foretell.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;

use Test::Mesh::Meshctl;
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(scratch);

my $POLICY = <<'YAML';
entry_points:
  - {name: order, target: shop}
  - {name: gift, target: clerk, condition: "kind == 'gift'"}
manager:
  coordination_rules:
    max_agent_calls: 20
    agent_rules:
      batch: {max_items: 1}
      press: {requires_progress: true, min_completed_agents: 2}
agents:
  shop:
    can_call:
      - {agent: payments, condition: refund}
      - {agent: payments, condition: "amount > 0", max_traversals: 3, on_exhausted: clerk}
      - {agent: nested, condition: "ok"}
      - batch
      - press
      - editor
  clerk:
    can_call: [{agent: "*", condition: "len(to) > 1", max_traversals: 9}]
  payments:
    review:
      - {name: audit, when: "amount == 7", sample: 0.000000001, hold: 0}
      - {name: fraud, when: "amount > 900", pattern: handover}
      - {name: later, when: "amount > 500", pattern: queue}
      - {name: large, when: "amount > 100", skill: finance, priority: P1, hold: 0}
    path: /agents/payments/
  nested: {handoff_root: input}
  batch:
  press:
  editor: {agent_type: human, hold: 0}
YAML

my $FILE = file 'mesh.yaml', $POLICY;

# The caller, the agent, the body, and the verdict.
my @CALLS = (
    [ '-', 'shop',     '',                 200 ],
    [ '-', 'clerk',    '{"kind": "gift"}', 200 ],
    [ '-', 'clerk',    '{"kind": "loan"}', '403 ConditionNotMet' ],
    [ '-', 'payments', '{}',               '403 NotAnEntryPoint' ],
    [ '-', 'nobody',   '{}',               '404 UnknownAgent' ],
    [ shop => 'shop',     '{}',                         '403 RouteNotAllowed' ],
    [ shop => 'payments', '{"amount": 5}',              200 ],
    [ shop => 'payments', '{"amount": 7}',              200 ],
    [ shop => 'payments', '{"amount": 0, "refund": 1}', 200 ],
    [ shop => 'payments', '{"amount": 0}',              '403 ConditionNotMet' ],
    [ shop => 'payments', '{"amount": 1, "Amount": 2}', '403 ConditionNotMet' ],
    [ shop => 'payments', 'amount=5',                   '403 ConditionNotMet' ],
    [ shop => 'payments', '{"refund": true}',           '403 SessionHalted' ],
    [ shop => 'payments', '{"amount": 101}',            '409 ReviewPending' ],
    [ shop => 'payments', '{"amount": 501}',            '202 ReviewPending' ],
    [ shop => 'payments', '{"amount": 901}',            '403 SessionHalted' ],
    [ shop => 'nested',   '{"input": {"ok": true}}',    200 ],
    [ shop => 'nested',   '{"ok": true}',               '403 ConditionNotMet' ],
    [ shop => 'batch',    '{"items": [1]}',             200 ],
    [ shop => 'batch',    '{"items": [1, 2]}',          '403 RuleViolated' ],
    [ shop => 'press',    '{}',                         '403 RuleViolated' ],
    [ shop => 'editor',   '{}',                         '409 ReviewPending' ],
    [ clerk => 'shop',    '{"to": "me"}',               200 ],
    [ clerk => 'shop',    '{"to": 1}',                  '403 ConditionNotMet' ],
);

my $TOKENS = <<'TEXT';
ada:token-of-ada
eve:token-of-eve:read
bob:token-of-bob:review=finance
TEXT

delete $ENV{MESH_URL};
local $ENV{no_proxy} = '127.0.0.1';

sub signed_in ( $name, $steps, %settings ) {
    return scenario $name => sub {
        my $gw = gateway(
            policy => $POLICY,
            files  => { 'admin.tokens' => $TOKENS },
            %settings
        );

        local $ENV{MESH_URL}   = url( $gw, '/admin' );
        local $ENV{MESH_TOKEN} = 'token-of-eve';

        $steps->($gw);
    };
}

# Makes the call in a new session, and returns its event.
sub real ( $gw, $from, $to, $body ) {
    my @hop =
      $from eq '-'
      ? ()
      : ( context => $gw->context_of( $from, body => { kind => 'gift' } ) );

    my $call = $gw->call( $to, body => $body, @hop )->header('Mesh-Call');

    return (
        grep {
            ( $_->{call} // '' ) eq $call && $_->{type} =~ /admitted|refused/
        } $gw->events
    )[0];
}

sub verdict ($json) { return $json->{code} ? "@$json{qw(status code)}" : 200 }

signed_in 'it agrees with real calls' => sub ($gw) {
    for my $row (@CALLS) {
        my @call = $row->@[ 0 .. 2 ];
        my $said = meshctl( qw(explain --json --policy), $FILE, @call );
        my $json = from_json( $said->{out} );
        my $real = real( $gw, @call );

        is_deeply [ verdict($json), verdict($real), $said->{code} ],
          [ $row->[3], $row->[3], $row->[3] eq '200' ? 0 : 1 ], "@$row";
        is_deeply [ @$json{qw(decision rule)} ], [ @$real{qw(decision rule)} ],
          'by the same rule';
        is_deeply meshctl( qw(explain --json), @call ), $said,
          'the gateway says what the file does';
    }
};

scenario 'it shows its reasons' => sub {
    my @explain = ( qw(explain --policy), $FILE );

    has json( @explain, qw(shop payments), '{"amount": 101}' ),
      {
        passes => 'false',
        detail => 'The handoff meets (amount > 100).',
        edges  => [
            { holds => 'false', line   => 13, why => qr/"refund" is absent/ },
            { holds => 'true',  chosen => 'true', on_exhausted => 'clerk' }
        ],
        reviews => [
            ( { fires => 'false' } ) x 3,
            { name => 'large', chosen => 'true', skill => 'finance' }
        ],
        depends_on => [
            { rule => 'max_traversals',   limit => 3 },
            { rule => 'max_chain_events', limit => 50 },
            { rule => 'max_agent_calls',  limit => 20 },
        ]
      },
      'each edge, each review, and the limits';

    has json( @explain, qw(shop press {}) ),
      {
        agent_rules => 'broken',
        depends_on  => [ { rule => 'requires_progress', limit => 2 }, {}, {} ]
      },
      'progress depends on the session';

    prints [ @explain, qw(shop payments), '{"amount": 7}' ], $_
      for qr/^verdict +passes\nrule +amount > 0$/m,
      qr/^yes, chosen .* at most 3 times, then to clerk$/m, qr/^yes +audit /m;

    prints [ \'{"kind": "gift"}', @explain, qw(- clerk -) ],
      qr/^yes, chosen +gift -> clerk/m;

    has meshctl( @explain, qw(shpo batch {}) ),
      { code => 1, out => qr/no agent "shpo"; did you mean "shop"/ },
      'a misspelt caller';
    like meshctl( @explain, "\e[2J", qw(batch {}) )->{out}, qr/\A[^\e]+\z/,
      'a name cannot command the terminal';

    fails [qw(explain a b {})],             2, qr/MESH_URL, or .* --policy/;
    fails [ @explain, qw(a b) ],            2, qr/too few/;
    fails [ @explain, '', qw(b {}) ],       2, qr/FROM is - for an entry/;
    fails [ @explain, qw(a b {} --url x) ], 2, qr/not both/;
    fails [ @explain, qw(a b), '@' . scratch . '/none' ], 1, qr/cannot read/;
    fails [ qw(explain a b {} --policy), file 'bad.yaml', 'agents: 3' ], 1,
      qr/bad\.yaml:1:/;
};

signed_in 'the route changes nothing' => sub ($gw) {
    my @before = map { $gw->get($_) } qw(events sessions inbox agents);

    local $ENV{MESH_TOKEN} = 'token-of-bob';

    has json( qw(explain shop payments), qq({"amount": $_}) ),
      { to => 'payments' }, "a reviewer asks about $_"
      for 5, 101, 901;

    is_deeply [ map { $gw->get($_) } qw(events sessions inbox agents) ],
      \@before, 'nothing is recorded or counted';
    is mock->count, 0, 'and no agent is called';

    $gw->post('agents/shop/open');

    has json(qw(explain - shop {})), { code => 'CircuitOpen' },
      'the breaker is as it is now';

    is $gw->admin( @$_[ 0 .. 2 ] )->status, $_->[3], "@$_[ 0, 1, 3 ]"
      for [ POST => 'explain', '{}', 400 ],
      [ POST => 'explain?to=shop&as=x', '{}',  400 ],
      [ GET  => 'explain?to=shop',      undef, 405 ],
      [ POST => 'explain?to=shop',      ' ' x 100_000, 200 ],
      [ POST => 'explain?to=shop',      ' ' x 300_000, 413 ];

    is $gw->fetch( POST => '/admin/v1/explain?to=shop', [], '{}' )->status, 401,
      'it needs a token';
  },
  http => 'mesh_body_limit 200k;';

done_testing;

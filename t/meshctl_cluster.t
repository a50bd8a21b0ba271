# meshctl at gateway a, in a cluster with gateway b.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;

use Test::Mesh::Meshctl;
use Test::Mesh::Scenario;

my $POLICY = <<'YAML';
entry_points:
  - {name: order, target: shop}
  - {name: pay, target: payments}
manager:
  coordination_rules: {max_retries: 0}
agents:
  shop: {can_call: [payments, mailer]}
  mailer: {idempotent: true}
  payments:
    review: [{name: large, when: "amount > 10000", hold: 0}]
YAML

my $LEFT_OUT = qr/\Ameshctl: this leaves out .* did not answer: b\n/;

local $ENV{no_proxy} = '127.0.0.1';

sub two ($name, $steps, %settings) {
    return scenario $name => sub {
        my $server   = redis;
        my @gateways = cluster($server, 2, policy => $POLICY, %settings);

        local $ENV{MESH_TOKEN} = 'token-of-ada';
        local $ENV{MESH_URL}   = url($gateways[0], '/admin');

        wait_until 'both are up',
          sub { meshctl('status')->{out} =~ /joined.*^a +up .*^b +up /ms };

        $steps->(@gateways, $server);
    };
}

sub pay ($gw, @more) {
    return $gw->call(payments => body => { amount => 20_000 }, @more);
}

sub ids ($reply) { return join ' ', $reply->{out} =~ /^(\w\.\d+) /gm }

two 'items are listed, paged and decided' => sub ($one, $two, $) {
    pay($_) for $two, $one, $two;

    is ids(meshctl('inbox')), 'b.1 a.1 b.2', 'those of both, by deadline';
    is ids(meshctl(qw(inbox --gateway b))), 'b.1 b.2', 'those of one';
    is_deeply json('inbox')->{missing}, [], 'the JSON says that none lacks';

    my $page = meshctl(qw(inbox --all --limit 2));
    my ($cursor) = $page->{err} =~ /--after (\S+)$/;

    is ids($page), 'b.1 a.1', 'a first page';
    is ids(meshctl(qw(inbox --all --after), $cursor)), 'b.2', 'and the rest';

    prints [qw(inbox b.1)],   qr/\Aitem +b\.1\ngateway +b\n/;
    prints [qw(approve b.1)], qr/^state +approved by ada/m;
    prints [qw(reject 2 --gateway b)], qr/\Aitem +b\.2\n.*^state +rejected/ms;
    fails [qw(reject 1 --gateway b)], 1, qr/item b\.1 was approved by ada/;
    is ids(meshctl('inbox')), 'a.1', 'the other item 1 is still open';
};

two 'a session crosses gateways' => sub ($one, $two, $) {
    my $context = $one->context_of(shop => session => 'both');

    pay($two, context => $context);
    $_->settle for $one, $two;

    prints [qw(session both)],
      qr/^1 +shop .*, on a\n2 .* held for a person.*item b\.1, on b\n/m;
    prints [qw(events --session both)], qr/ on a\b.* on b\b/s;

    has meshctl('traffic'),
      { out => qr/LAST\n- +shop .*\n\z/, err => qr/of gateway a alone/ },
      'traffic is that of one gateway';
    prints [qw(traffic --gateway b)], qr/LAST\nshop +payments .*\n\z/;
    prints [qw(status --gateway b)],  qr/^gateway +b\ncluster +joined/m;

    fails [qw(status --gateway c)], 1, qr/\bc\b/;
    fails [qw(tail --gateway b)],   2, qr/tail takes no --gateway/;
    fails [qw(discard --gateway b)], 2, qr/a filter or --all/;
};

two 'a gateway is down' => sub ($one, $two, $) {
    pay($_, session => 'pay') for $one, $two;
    $two->stop;

    wait_until 'it is down', sub { meshctl('status')->{out} =~ /^b +down /m };

    has meshctl('inbox'),
      { code => 0, out => qr/REASON\na\.1 .*\n\z/, err => qr/$LEFT_OUT\z/ },
      'a list says what it lacks';
    has meshctl(qw(--json session pay)),
      { code => 0, out => qr/"missing": \[\s+"b"/, err => $LEFT_OUT },
      'and so does JSON';

    for my $action ([qw(rollback pay)], [qw(discard --all)]) {
        has meshctl(@$action), { code => 1, err => qr/$LEFT_OUT.* again/ },
          "@$action is not done";
    }

    fails [qw(approve b.1)], 1, qr/\bb\b.*503/;
};

two 'the server is away' => sub ($one, $, $server) {
    $server->stop;

    wait_until 'it is lost',
      sub { meshctl('status')->{out} =~ /^cluster +lost; on_error=local$/m };

    like meshctl('status')->{out}, qr/^b +unknown /m, 'b may well be up';

    $one->call('shop');
    $one->settle;

    like meshctl(qw(events --type mesh.call.admitted))->{out},
      qr/ on a \(alone\)/, 'an event says that it was decided alone';
  },
  options => 'on_error=local';

done_testing;

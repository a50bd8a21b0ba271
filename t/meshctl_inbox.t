# meshctl's commands for the inbox, against the gateway.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;

use Test::Mesh::Meshctl;
use Test::Mesh::Scenario;

my $POLICY = <<'YAML';
mesh: {max_chain_events: 2}
entry_points:
  - {name: order, target: shop}
  - {name: pay, target: payments, condition: "to != 'nobody'"}
  - {name: ask, target: editor}
manager:
  sla: {P1: 1h, P2: 2h, P3: 3h}
agents:
  shop: {can_call: [shop]}
  payments:
    review:
      - {name: huge, when: "amount > 90000", priority: P1, hold: 0}
      - {name: large, when: "amount > 10000", skill: finance, hold: 0}
  editor: {agent_type: human, priority: P3, hold: 0}
YAML

my $TOKENS = "ada:token-of-ada\nbob:token-of-bob:review=finance\n";

local $ENV{no_proxy} = '127.0.0.1';

sub signed_in ($name, $steps, %settings) {
    return scenario $name => sub {
        my $gw = gateway(
            policy => $POLICY,
            files  => { 'admin.tokens' => $TOKENS },
            %settings
        );

        local $ENV{MESH_URL}   = url($gw, '/admin');
        local $ENV{MESH_TOKEN} = 'token-of-ada';

        $steps->($gw);
    };
}

sub pay ($gw, $amount, %more) {
    return $gw->call(
        'payments',
        session => 'pay',
        body    => { amount => $amount, to => 'ACME', %more }
    );
}

sub ask ($gw) {
    return $gw->call(editor => session => 'ask', body => { draft => 'Owls' });
}

# The ids in the table that "inbox" prints.
sub listed (@options) {
    return join ' ', meshctl('inbox', @options)->{out} =~ /^(\d+) /gm;
}

sub paid () {
    return [ map { from_json $_->{body} } mock->received('payments') ];
}

signed_in 'the list puts the most urgent first' => sub ($gw) {
    prints ['inbox'], qr/\AID +PRIORITY +KIND .* REASON\n\z/;

    ask($gw);
    pay($gw, $_) for 20_000, 30_000, 99_000, 40_000;
    $gw->decide(3, 'reject');

    is listed(), '4 2 5 1', 'open items, by deadline';
    is_deeply [ map { $_->{id} } json('inbox')->{items}->@* ], [ 4, 2, 5, 1 ],
      'in JSON too';

    prints [qw(inbox --skill finance)],
      qr/^2 +P2 +pause +open +\S+Z +finance +pay +payments +\w+ \(large\)$/m;

    has meshctl(qw(inbox --limit 1)),
      { code => 0, out => qr/REASON\n4 .*\n\z/, err => qr/1 of 4 open items/ },
      'a limit keeps the most urgent, not the oldest';

    is listed(qw(--all)),            '1 2 3 4 5', 'all, as they were made';
    is listed(qw(--order desc)),     '5 4 2 1',   'open ones, newest first';
    is listed(qw(--kind question)),  '1',         'by kind';
    is listed('--priority=P3,P1'),   '4 1',       'by priority';
    is listed(qw(--session ask)),    '1',         'by session';
    is listed(qw(--agent payments)), '4 2 5',     'by agent';

    prints [qw(inbox --state rejected)],
      qr/REASON\n3 .* rejected by ada .*\n\z/;

    fails [qw(inbox --kind puase)],   1, qr/kind.*400/;
    fails [qw(inbox 99)],             1, qr/no item 99/;
    fails [qw(inbox 1 --kind pause)], 2, qr/inbox ID takes no --kind/;
};

signed_in 'an overdue item comes before every other' => sub ($gw) {
    ask($gw);
    pay($gw, 20_000);

    wait_until 'it is overdue', sub { $gw->item(2)->{overdue} };
    pay($gw, 99_000);

    is listed(), '2 3 1', 'the order';
    prints ['inbox'], qr/^2 +P2 +pause +open, overdue /m;
  },
  policy => $POLICY =~ s/P2: 2h/P2: 100ms, tiers: 1/r;

signed_in 'an item shows its handoff, and only as text' => sub ($gw) {
    pay($gw, 20_000, note => "\e[2J\x{9b}1m\x{202e}\nstate\tapproved \x{e9}");

    my $out = meshctl(inbox => 1)->{out};

    like $out, qr/^kind +pause, P2, for finance$/m,         'what it is';
    like $out, qr/^reason +ReviewRequested \(large\): ./m,  'why';
    like $out, qr/^1 +payments +409 .* held for a person/m, 'the calls so far';
    like $out, qr/^HANDOFF\n  \{\n    "amount": 20000,\n/m, 'the handoff';
    like $out, qr/approved \xc3\xa9"/, 'whose letters stay readable';
    is_deeply [ $out =~ /^state +(\w+)/gm ], ['open'], 'no line is forged';

    $gw->decide(1, reject => message => "\e]0;x\a\rno");

    for my $words ([ inbox => 1 ],
        [qw(inbox 1 --json)], ['feedback'], [ approve => 1 ])
    {
        my $run = meshctl(@$words);

        like "$run->{out}$run->{err}", qr/\]0;x/, "@$words quotes the message";
        unlike "$run->{out}$run->{err}",
          qr/[\0-\x09\x0b-\x1f]|\xc2\x9b|\xe2\x80\xae/, 'and no control';
    }

    $gw->call(
        payments => session => 'pay',
        body     => '{"to":"x","amount":1,"amount":2}'
    );
    pay($gw, 20_000, note => 'x' x 70_000);

    prints [ inbox => 2 ],
      qr/^FIRST REQUEST\n  to payments\n  \{"amount":20000,/m;
    prints [ inbox => 2 ], qr/^HANDOFF\n.*amount\\":1,.*amount\\":2/m;
    prints [ inbox => 3 ],
      qr/x\nThis is only its start: --json has the rest.\n\z/;
};

signed_in 'an approval, with a correction' => sub ($gw) {
    my $fixed = file 'fixed.json', qq({\r\n"amount": 200, "to": "ACME"}\r\n);

    pay($gw, 20_000);

    fails [ qw(approve 1 --correction), '{"amount":' ], 2, qr/--correction: /;
    fails [qw(approve 1 --correction null)],            2, qr/cannot be null/;
    fails [ qw(approve 1 --correction), "\@$fixed.gone" ], 1, qr/cannot read/;
    fails [ qw(approve 1 --correction), '{"to": "nobody"}' ], 1, qr/\(422 /;
    fails [ qw(reject 1 --correction), '{}' ], 2, qr/takes no --correction/;
    fails [qw(answer 1 aprove)],               1, qr/must be approve, reject/;
    is $gw->item(1)->{state}, 'open', 'none of those decided it';

    prints [ qw(approve 1 --message cents --correction), "\@$fixed" ],
      qr/^state +approved with a correction by ada at .*^message +cents$/ms;

    is pay($gw, 20_000)->verdict, 200, 'the call passes';
    is_deeply paid(), [ { amount => 200, to => 'ACME' } ], 'as corrected';

    $gw->settle;
    prints [ inbox => 1 ], qr/^outcome +done\n.*^CORRECTION\n.*: 200,/ms;

    fails [qw(reject 1)], 1, qr/\(409 .*approved by ada at \S+Z: cents$/s;
};

signed_in 'the other decisions' => sub ($gw) {
    pay($gw, $_) for 20_000, 30_000, 40_000, 99_000;
    ask($gw);

    {
        local $ENV{MESH_TOKEN} = 'token-of-bob';

        fails [qw(approve 4)], 1, qr/\(403 /;
        prints [ qw(reject 1 --message), 'not "ours"' ], qr/rejected by bob/;
    }

    like pay($gw, 20_000)->json->{detail}, qr/not "ours"/, 'the caller is told';

    has json(qw(resolve 2)), { state => 'resolved' }, 'resolve';
    prints [qw(escalate 3)], qr/^goes on +as item 6, for a manager/m;
    is listed(qw(--skill manager)), 6, 'escalate';

    has meshctl(
        \'{"photo": 2}',
        answer => 5,
        'Yes, "print" it',
        qw(--data -)
      ),
      { code => 0, out => qr/^state +answered by ada/m }, 'answer';

    has ask($gw)->json,
      { human_decision => 'Yes, "print" it', human_data => { photo => 2 } },
      'which is the reply';

    fails [qw(answer 5)], 2, qr/too few .* answer ID TEXT$/;
    is mock->count, 0, 'no call reached an agent';
};

signed_in 'an approval takes a session past its cap' => sub ($gw) {
    my $context = $gw->context_of(shop => session => 'loop');
    my $hops    = sub ($n) {
        return [ map { $gw->call(shop => context => $context)->status }
              1 .. $n ];
    };

    is_deeply $hops->(3), [ 200, 200, 508 ], 'the cap';

    my $id = $gw->await_item(kind => 'escalation')->{id};

    prints [ approve => $id, qw(--hops 1) ], qr/^granted +hops 1, calls 0/m;
    is_deeply $hops->(2), [ 200, 508 ], 'one more hop';
};

signed_in 'feedback and statistics' => sub ($gw) {
    prints ['feedback'], '';

    pay($gw, $_, rate => 0.1) for 20_000, 30_000, 40_000, 50_000;
    $gw->decide(1, 'approve');
    $gw->decide(2, reject => message => "no \x{202e}\x{e0041}");
    meshctl(qw(approve 3 --correction),
        '{"to": "A", "x": 0.123456789012345678901}');

    my @lines = split /^/, meshctl('feedback')->{out};

    has [ map { from_json $_ } @lines ],
      [
        { state => 'approved', handoff    => { amount => 20_000 } },
        { state => 'rejected', message    => "no \x{202e}\x{e0041}" },
        { state => 'approved', correction => { to => 'A' } },
      ],
      'a line for each decision';

    like $lines[2],   qr/0\.123456789012345678901/, 'with every digit';
    unlike $lines[1], qr/[^\n -~]/,                 'and no hidden mark';

    my $first = meshctl(qw(feedback --limit 2));
    my ($cursor) = $first->{err} =~ /--after (\S+)/;

    is $first->{out}, "$lines[0]$lines[1]", 'a limit';
    prints [ qw(feedback --after), $cursor ], $lines[2];
    prints [qw(feedback --rule huge)],        '';
    fails [qw(feedback --state x)], 1, qr/state.*\(400 /;

    prints [ inbox => 1 ], qr/"rate": 0\.1,/;
    prints [ inbox => 3 ], qr/"x": 0\.12345678901234568/;

    pay($gw, 1);
    $gw->settle;

    prints ['stats'],
qr/^payments +large +\d+-W\d+ +5 +4 +80\.0% +\S+s +\S+s +0 +33\.3% +1 +1$/m;
    fails [qw(stats --weeks 99)], 1, qr/weeks/;
};

signed_in 'feedback goes on past a page' => sub ($gw) {
    for my $id (1 .. 7) {
        pay($gw, 20_000 + $id, note => 'x' x 900_000);
        $gw->decide($id, 'reject');
    }

    ok $gw->admin(GET => 'inbox/feedback')->header('Mesh-Next'), 'it has two';
    is_deeply [ meshctl('feedback')->{out} =~ /^\{"id": ?"(\d+)"/gm ],
      [ 1 .. 7 ],
      'each is printed';
};

done_testing;

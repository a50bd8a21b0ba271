# What the inbox's decisions teach: its statistics, and its export.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use JSON::PP qw(decode_json);
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

my $POLICY = <<'YAML';
manager:
  sla: {P3: 100ms}
agents:
  payments:
    review:
      - {name: large, when: "amount > 100", hold: 0}
      - {name: tiny, when: "amount < 1", hold: 0, priority: P3}
  lawyer: {agent_type: human, hold: 0}
  writer: {}
YAML

sub pay ($gw, $body, %call) {
    return $gw->call(payments => session => 'one', body => $body, %call);
}

sub review ($gw, $body, @decision) {
    my $reply = pay($gw, $body);

    $gw->decide($gw->await_item, @decision)->status == 200
      or BAIL_OUT 'the decision was refused';

    return $reply;
}

sub export ($gw, $query = '') {
    return $gw->admin(GET => "inbox/feedback?$query");
}

sub lines ($reply) {
    return map { decode_json($_) } split /\n/x, $reply->body;
}

sub ids ($reply) {
    return [ $reply->body =~ /^[{]"id":"(\d+)".*[}]$/gmx ];
}

scenario 'each call counts once, and the figures outlive a restart' => sub {
    my $gw = gateway(policy => $POLICY);

    pay($gw, { amount => 5 }) for 1 .. 4;
    pay($gw, { amount => 6 }, once => 'k') for 1 .. 2;
    $gw->call('writer');

    pay($gw, { amount => 200 }) for 1 .. 2;
    review($gw, { amount => 200 }, 'approve');
    is pay($gw, { amount => 200 })->status, 200, 'approved' for 1 .. 2;

    review($gw, { amount => 300 }, 'approve', correction => { amount => 30 });
    review($gw, { amount => $_ }, 'reject') for 400, 500;

    pay($gw, { amount => 0 });
    $gw->await_inbox(3, state => 'rejected');

    $gw->restart;

    my $stats = $gw->get('inbox/stats');
    my ($large, $tiny) = $stats->{rules}->@*;

    is_deeply [ $large->@{qw(agent rule items calls escalation_rate)} ],
      [ 'payments', 'large', 4, 10, 0.4 ], 'the rate';
    is_deeply [ $large->@{qw(approved_unchanged corrected missed_deadlines)} ],
      [ 0.25, 1, 0 ], 'what people made of it';
    ok $large->{time_to_first_decision}{max} > 0, 'and how long they took';

    is_deeply [ $tiny->{missed_deadlines}, $tiny->{decisions}{timed_out} ],
      [ 1, 1 ], 'a missed deadline';
    is $tiny->{time_to_first_decision}, undef, 'is not a decision of a person';

    is $stats->{total}{escalation_rate}, 0.5, 'the total';
    is $gw->get('inbox/stats?rule=tiny')->{total}{items}, 1, 'one rule';
    is $gw->admin(GET => "inbox/stats?weeks=$_")->status, 400, "weeks=$_"
      for 0, 54, 'all';
};

scenario 'a line has the output, the action, the correction and the reason' =>
  sub {
    my $gw = gateway(policy => $POLICY);

    is export($gw)->body, '', 'nothing is decided yet';

    my $held = review(
        $gw, qq({\r\n  "amount": 12345678901234567890.10\n}), 'approve',
        correction => { amount => 99 },
        message    => "too\nmuch"
    );

    review($gw, "no\nJSON", 'reject');

    $gw->call(lawyer => body => { may => 'I' });
    $gw->decide($gw->await_item, 'Only on Fridays');

    pay($gw, { amount => 101 });

    my $reply = export($gw);
    my ($paid, $text, $asked, @open) = lines($reply);

    is $reply->header('Content-Type'), 'application/x-ndjson', 'its type';
    is_deeply [ $paid->@{qw(agent rule session state correction message)} ],
      [ 'payments', 'large', 'one', 'approved', { amount => 99 }, "too\nmuch" ],
      'an approval';
    ok $paid->{decided_by} && $paid->{decided_at}, 'who and when';
    like $reply->body, qr/"amount":[ ]12345678901234567890[.]10/x, 'its digits';

    is $text->{handoff},   "no\nJSON",        'text stays text';
    is $asked->{decision}, 'Only on Fridays', 'an answer';
    is_deeply \@open, [], 'an open item has no line';
    is index($reply->body, $held->header('Mesh-Ticket')), -1, 'no ticket';

    is_deeply ids(export($gw, $_->[0])), $_->[1], $_->[0]
      for [ 'rule=large&order=desc', [ 2, 1 ] ], [ 'agent=lawyer', [3] ],
      [ 'state=open,rejected', [2] ];
  };

scenario 'a page ends at its limit, or at its size' => sub {
    my $gw = gateway(policy => $POLICY);

    my $note = 'x' x 900_000;

    review($gw, qq({"amount": 20$_, "note": "$note"}), 'reject') for 1 .. 6;

    for ([ 'limit=2', 2 ], [ 'limit=100', 5 ]) {
        my ($query, $count) = @$_;
        my $page = export($gw, $query);
        my $rest = export($gw, 'after=' . $page->header('Mesh-Next'));

        is_deeply [ ids($page), ids($rest) ],
          [ [ 1 .. $count ], [ $count + 1 .. 6 ] ], $query;
        is $rest->header('Mesh-Next'), undef, 'the last page';
    }
};

done_testing;

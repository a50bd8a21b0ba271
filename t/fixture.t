# The stores in t/fixture, which earlier releases wrote, open and work.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use IO::Uncompress::Gunzip qw(gunzip);
use Test::Mesh::Fixture;
use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(read_file);
use Test::More;

my ($FAKETIME) = glob '/usr/{,local/}lib{,64,/*}/faketime/libfaketimeMT.so.[1]';

my @FIFTY = (body => { amount => 50 });

# For nginx, it is always a minute and a half since the store was written.
sub start ($name, $told) {
    my $gw    = fixture_gateway('advised');
    my $store = $gw->root . '/store';

    mkdir $store or die "$store: $!\n";
    gunzip(fixture_file("$name.mdb.gz") => "$store/data.mdb")
      or die "$name does not unpack\n";

    # as root, nginx gives its workers to another user
    chmod 0666, "$store/data.mdb";

    local $ENV{LD_PRELOAD} = $FAKETIME // die "libfaketime is missing\n";
    local $ENV{FAKETIME}   = sprintf '%+d', $told->{time} + 90 - time;
    local $ENV{FAKETIME_DONT_FAKE_MONOTONIC} = 1;

    return $gw->change(
        main => 'env FAKETIME; env FAKETIME_DONT_FAKE_MONOTONIC;')->start;
}

sub check_views ($gw, $told) {
    has $gw->get($_), $told->{views}{$_}, $_ for sort keys $told->{views}->%*;

    is scalar $gw->get('events?session=busy&limit=5')->{items}->@*, 5,
      'an indexed segment';

    return;
}

sub check_work_under_way ($gw, $told) {
    my %letters = $told->{letters}->%*;

    wait_until 'the queued letter is replayed',
      sub { $gw->get("dead-letters/$letters{queued}")->{state} eq 'replayed' };

    is_deeply handoffs('mail'), [ { n => 4 } ], 'with its body, and alone';

    has $gw->get("dead-letters/$letters{replaying}"),
      { state => 'open', outcome => 'unknown' }, 'a replay that was cut off';

    $gw->await_events(1, type => 'manager.advice.*', session => 'advised');
    $gw->drain_outbox;

    my @hooks = handoffs('oncall')->@*;

    ok scalar(grep { ($_->{session_id} // '') eq 'lost' } @hooks),
      'the outbox is sent';
    ok scalar(grep { ($_->{count} // 0) > 1 } @hooks), "and a storm's summary";

    return;
}

sub check_sessions ($gw, $told) {
    my $context = $told->{context};

    is $gw->api(GET => 'state/notes', [ 'Mesh-Context' => $context ])->body,
      '[7]', 'a checkpoint, by an old context';

    $gw->post('sessions/live/agents/draft/rerun');
    is_deeply handoffs('draft'), [ { topic => 'owls' } ], 'a kept input';

    $gw->admin(POST => 'sessions/live/rollback');
    has from_json((mock->await('undo'))[0]{body}), { input => { page => 1 } },
      'a deed is undone';

    is_deeply [ map { $gw->call(edit => context => $context)->verdict }
          1 .. 3 ],
      [ 200, 200, '508 ChainCapExceeded' ], 'an old hop counts';

    is $gw->call(draft => session => 'halted')->verdict, '403 SessionHalted',
      'a halt';
    is $gw->call('vault')->verdict, '503 CircuitOpen', 'a forced breaker';

    is $gw->call(print => session => 'keyed', once => 'k', body => { n => 1 })
      ->body, 'first', "a key's reply";

    $gw->post("dead-letters/$told->{letters}{open}/replay", { force => \1 });
    is_deeply handoffs('print'), [ { n => 1 } ], 'only the replay is sent';

    return;
}

sub check_people ($gw, $told) {
    my %items   = $told->{items}->%*;
    my %tickets = $told->{tickets}->%*;

    my $pay = sub ($name) {
        return $gw->call(pay => ticket => $tickets{$name}, @FIFTY);
    };

    is_deeply [ map { $pay->($_)->verdict } qw(open approved rejected) ],
      [ '409 ReviewPending', 200, '403 ReviewRejected' ], 'tickets';

    is $pay->('used')->body, 'paid', 'a used approval has its reply';
    is mock->count('pay'),   1,      'and does not pass again';

    is $gw->decide($items{rejected}, 'approve')->status, 409, 'decided once';
    is $gw->decide($items{$_}, 'approve')->status, 200, "$_ is decided"
      for qw(open queued asked paused);

    is $pay->('open')->verdict, 200, 'an old item lets its call pass';
    is_deeply from_json((mock->await('post'))[0]{body}), { amount => 50 },
      'a queued call is delivered';
    is $gw->call(lawyer => session => 'asked', @FIFTY)->json->{human_decision},
      'approve', 'a question has its answer';

    is outline($gw->ticket($tickets{ended})), 'completed: edit 200',
      'a run that has ended';
    is outline($gw->await_ticket($tickets{paused}, 'completed')),
      'completed: pay 200', 'one that was paused goes on';

    return;
}

my @NAMES = map { m{([^/]+)[.]json\z} } glob fixture_file('*.json');

ok scalar @NAMES, 'there are stores';

for my $name (@NAMES) {
    my $told = from_json(read_file(fixture_file "$name.json"));

    scenario "the store $name" => sub {
        plan skip_all => "it is for $told->{machine}, not ${\ machine }"
          if $told->{machine} ne machine;

        my $gw = start($name, $told);

        $_->($gw, $told)
          for \&check_views, \&check_work_under_way, \&check_sessions,
          \&check_people;
    };
}

done_testing;

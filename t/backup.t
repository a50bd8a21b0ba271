# meshctl backup, and nginx on what it has copied.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;

use Test::Mesh::Meshctl;
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(meshctl_file read_file run scratch spawn write_file);

my $POLICY = <<'YAML';
entry_points:
  - {name: order, target: shop}
  - {name: pay, target: payments}
manager: {coordination_rules: {max_retries: 0}}
agents:
  shop: {can_call: [clerk]}
  clerk:
  payments: {review: {when: "amount > 100", hold: 0}}
YAML

local $ENV{no_proxy} = '127.0.0.1';

# The mode and the owner of each file in a folder.
sub listing ($dir) {
    return {
        map { s{.*/}{}r => sprintf '%o %d', (stat)[2] & oct 777, ( stat _ )[4] }
          glob "$dir/*"
    };
}

sub drafts () { return [ glob scratch . '/*.partial-*' ] }

# A stopped gateway's store, with one call in it.
sub store () {
    my $gw = gateway( policy => $POLICY );

    $gw->call('shop');
    $gw->stop;

    return $gw->root . '/store';
}

scenario 'nginx starts on a copy that was taken under load' => sub {
    my $gw    = gateway( policy => $POLICY, workers => 2 );
    my $store = $gw->root . '/store';
    my $copy  = scratch . '/copy';

    my $context = $gw->context_of( shop => session => 'kept' );
    my $letter =
      $gw->call( shop => ask => 'status=500', body => { order => 7 } );

    $gw->call( payments => body    => { amount => 500 } );
    $gw->call( shop     => session => 'stopped' );
    $gw->post('sessions/stopped/halt');

    my $before = listing($store);
    my $load   = spawn( qw(curl -q -s --noproxy * -Z --parallel-max 8 -d {}),
        url( $gw, '/agents/shop/?n=[1-4000]' ) );

    wait_until 'the load is on',
      sub { $gw->get('status')->{store}{events} > 500 };

    prints [ backup => $store, "$copy/" ], qr/copy has a copy .* with its key$/;
    $load->();

    is_deeply listing($store), $before, 'the store has the same files';
    is_deeply listing($copy), { %$before{qw(data.mdb secret)} },
      'the copy has its data and key, for the same owners';
    is_deeply [ map { (stat)[2] & oct 77 } $copy, glob "$copy/*" ], [ 0, 0, 0 ],
      'and for nobody else';

    $gw->stop;

    my $new = gateway( policy => $POLICY, store => $copy );
    my @ids = map { $_->{id} } $new->events;

    cmp_ok scalar @ids, '>', 500, 'it has the events up to then';
    is_deeply \@ids, [ 1 .. @ids ], 'without a gap';

    is $new->call( clerk => context => $context )->verdict, 200,
      'a session goes on, with its context';
    is $new->call( shop => session => 'stopped' )->verdict, '403 SessionHalted',
      'a halt holds';
    is $new->decide( $new->await_item( kind => 'pause' ), 'approve' )->status,
      200,
      'an item can be decided';

    mock->clear;
    mock->plan( shop => 'status=200' );

    my $id = $letter->header('Mesh-Dead-Letter');

    has $new->post( "dead-letters/$id/replay", { force => 1 } ),
      { state => 'replayed' }, 'a letter can be unsealed and replayed';
    is( ( mock->received('shop') )[0]{body}, '{"order":7}', 'with its body' );
};

scenario 'nothing is replaced, and a failure leaves nothing' => sub {
    my $store = store;
    my $copy  = scratch . '/second';

    mkdir $copy;
    prints [ backup => '--store', $store, $copy ], qr/has a copy/;

    my $data = read_file("$copy/data.mdb");

    fails [ backup => $store, $_ ], 1, qr/is not empty/ for $copy, $store;
    fails [ backup => $store, "$copy/data.mdb" ], 1, qr/Not a directory/;
    fails [ backup => $store, "$copy/a/b" ],      1, qr/cannot make .* No such/;
    fails [ backup => $copy ], 2, qr/STORE_DIR DEST/;
    ok read_file("$copy/data.mdb") eq $data, 'the first copy is as it was';

    has [
        run(
            'sh', '-c', 'ulimit -f 16; exec "$@"',
            'sh', meshctl_file, 'backup', $store, scratch . '/third'
        )
      ],
      [ 1, qr/cannot write .*File too large/ ], 'the disk takes only a part';

    ok !-e scratch . '/third', 'there is no copy';
    is_deeply drafts, [], 'and no part of one';
};

scenario 'a folder that exists is filled, as it may be a volume' => sub {
    my $store  = store;
    my $volume = scratch . '/volume';

    mkdir $volume;
    symlink $volume, "$volume.link";

    my $inode = ( stat $volume )[1];

    run( 'sh', '-c', 'ulimit -f 16; exec "$@"',
        'sh', meshctl_file, 'backup', $store, $volume );
    is_deeply listing($volume), {}, 'a failure leaves it empty';

    prints [ backup => $store, "$volume.link" ], qr/has a copy/;
    is( ( stat $volume )[1], $inode, 'it is the same folder' );
    is_deeply listing($volume), { listing($store)->%{qw(data.mdb secret)} },
      'with the data and the key';

    prints [ backup => $volume, scratch . '/restored' ], qr/with its key$/;
};

scenario 'what is no store is refused' => sub {
    my $data = read_file( store . '/data.mdb' );
    my @dest = ( scratch . '/never' );

    fails [ backup => scratch . '/none', @dest ], 1, qr/cannot open .*No such/;
    fails [ backup => scratch, @dest ], 1, qr/data\.mdb: No such/;

    for my $case (
        [ '',                         qr/not a mesh store/ ],
        [ 'x' x 20_000,               qr/not an LMDB file/ ],
        [ substr( $data, 0, 12_288 ), qr/cut short/ ]
      )
    {
        write_file( scratch . '/bad/data.mdb', $case->[0] );
        fails [ backup => scratch . '/bad', @dest ], 1, $case->[1];
    }

    ok !-e $dest[0], 'and no copy is made';
};

scenario 'a lock file that it has to make is the workers\'' => sub {
    my $store  = store;
    my $before = listing($store);

    unlink "$store/lock.mdb", "$store/secret";
    delete $before->{secret};

    prints [ backup => $store, scratch . '/keyless' ], qr/has no key$/;
    is_deeply listing($store), $before, 'even if root has made it';
};

scenario 'a link to data.mdb is followed, unless the workers made it' => sub {
    plan skip_all => 'only root can give a link away' if $> != 0;

    my $data   = scratch . '/elsewhere.mdb';
    my $linked = scratch . '/linked';

    write_file( $data, read_file( store . '/data.mdb' ) );
    mkdir $linked;
    symlink $data, "$linked/data.mdb";

    prints [ backup => $linked, scratch . '/followed' ], qr/has a copy/;

    unlink "$linked/lock.mdb";
    run( qw(chown -h nobody), "$linked/data.mdb" );

    fails [ backup => $linked, scratch . '/never' ], 1, qr/another user's link/;
    ok !-e "$linked/lock.mdb", 'nothing is opened as the owner of its target';
};

done_testing;

package Test::Mesh::Redis;

# A redis-server on a loopback port of its own, which keeps nothing on disk.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Carp       qw(croak);
use File::Path qw(make_path);
use IO::Socket::INET;
use POSIX ();

use Test::Mesh::Util qw(free_port run scratch wait_until);

my $SERVER = $ENV{TEST_MESH_REDIS} // 'redis-server';

my %running;

END {
    local $? = 0;

    for my $pid (keys %running) {
        kill KILL => $pid;
        waitpid $pid, 0;
    }
}

sub new ($class, @arguments) {
    my $port = free_port;
    my $root = scratch . "/redis-$port";

    make_path($root);

    return bless { port => $port, root => $root, arguments => \@arguments },
      $class;
}

sub port ($self) { return $self->{port} }
sub url  ($self) { return "redis://127.0.0.1:$self->{port}" }

sub start ($self) {
    my $pid = fork // croak "fork: $!";

    if ($pid == 0) {
        chdir $self->{root}
          and exec $SERVER, qw(--bind 127.0.0.1 --logfile log --save), '',
          '--port', $self->{port}, $self->{arguments}->@*;
        POSIX::_exit(127);
    }

    $running{ $self->{pid} = $pid } = 1;

    wait_until "$SERVER listens",
      sub { IO::Socket::INET->new("127.0.0.1:$self->{port}") };

    return $self;
}

# Kills it, and so empties it.
sub stop ($self) {
    my $pid = delete $self->{pid} // return $self;

    kill KILL => $pid;
    waitpid $pid, 0;
    delete $running{$pid};

    return $self;
}

sub pause  ($self) { return kill STOP => $self->{pid} }
sub resume ($self) { return kill CONT => $self->{pid} }

# What redis-cli prints for a command.
sub ask ($self, @command) {
    my (undef, $output) =
      run(qw(redis-cli -h 127.0.0.1 -p), $self->{port}, @command);

    return $output =~ s/\n\z//r;
}

1;

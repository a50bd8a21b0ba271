package Test::Mesh::Redis;

# A redis-server on a loopback port of its own, which keeps nothing on disk.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Carp       qw(croak);
use File::Path qw(make_path);
use IO::Select;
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

sub _relay ($listener, $port, $pattern) {
    my $ready = IO::Select->new($listener);
    my %other;

    while (my ($from) = $ready->can_read) {
        if ($from == $listener) {
            my $near = $listener->accept;
            my $far  = IO::Socket::INET->new("127.0.0.1:$port") // last;

            @other{ $near, $far } = ($far, $near);
            $ready->add($near, $far);
            next;
        }

        my ($to, $bytes) = ($other{$from}, '');

        syswrite $to, $bytes if sysread $from, $bytes, 1 << 16;

        next if length $bytes && !($pattern && $bytes =~ $pattern);

        if (length $bytes) {
            sysread $to, my $lost, 1 << 16;
            undef $pattern;
        }

        $ready->remove($from, $to);
        delete @other{ $from, $to };
    }

    return;
}

# The same server by another port.  The first command that matches is carried
# out, but its connection is closed in place of the reply.
sub losing ($self, $pattern) {
    my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 64)
      // croak "listen: $!";
    my $pid = fork // croak "fork: $!";

    if ($pid == 0) {
        local $SIG{PIPE} = 'IGNORE';
        alarm 120;
        _relay($listener, $self->{port}, $pattern);
        POSIX::_exit(0);
    }

    $running{$pid} = 1;

    return bless { port => $listener->sockport, pid => $pid }, ref $self;
}

# What redis-cli prints for a command.
sub ask ($self, @command) {
    my (undef, $output) =
      run(qw(redis-cli -h 127.0.0.1 -p), $self->{port}, @command);

    return $output =~ s/\n\z//r;
}

1;

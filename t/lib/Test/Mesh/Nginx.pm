package Test::Mesh::Nginx;

# One nginx, run in the foreground from a folder of its own.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Carp       qw(croak);
use File::Path qw(make_path);
use List::Util qw(all);
use POSIX      qw(WNOHANG);

use Test::Mesh::Util qw(nginx_file read_file run wait_until write_file);

my %running;

END {
    local $? = 0;

    for my $pid (keys %running) {
        kill KILL => -$pid;
        waitpid $pid, 0;
    }
}

sub new ($class, $root) {
    make_path(map { "$root/$_" } qw(conf html logs));
    return bless { root => $root }, $class;
}

sub root ($self) { return $self->{root} }

sub at_least ($class, $version) {
    state $running = (run(nginx_file, '-v'))[1] =~ s{.*/([\d.]+).*}{$1}sr;
    return version->parse("v$running") >= version->parse("v$version");
}

# The parts are main, http and server, and the arguments of "listen".
sub configure ($self, %part) {
    my $temp_paths = join "\n",
      map { "    ${_}_temp_path ${_}_temp;" }
      qw(client_body proxy fastcgi uwsgi scgi);

    return write_file("$self->{root}/conf/nginx.conf", <<~"CONF");
        $part{main}
        daemon off;
        pid logs/nginx.pid;
        error_log logs/error.log notice;

        events { worker_connections 1024; }

        http {
            access_log logs/access.log;
            default_type text/plain;
            client_max_body_size 30m;
        $temp_paths

        $part{http}
            server {
                listen $part{listen};
        $part{server}
            }
        }
        CONF
}

sub command ($self) {
    return (
        nginx_file,        '-p', "$self->{root}/", '-c',
        'conf/nginx.conf', '-e', 'logs/error.log'
    );
}

# Returns the exit code and the output of "nginx -t".
sub check ($self) { return run($self->command, '-t') }

sub error_log ($self) { return read_file("$self->{root}/logs/error.log") }
sub stderr    ($self) { return read_file("$self->{root}/logs/stderr") }

sub log_since ($self, $offset) { return substr $self->error_log, $offset }

sub exited ($self) {
    waitpid($self->{pid}, WNOHANG) == $self->{pid} or return 0;

    $self->{exit_code} = ($? & 127) ? 128 + ($? & 127) : $? >> 8;
    delete $running{ delete $self->{pid} };

    return 1;
}

sub exit_code ($self) { return $self->{exit_code} }

# Returns false if nginx gives up.
sub launch ($self) {
    $self->{log_start} = length $self->error_log;

    my $pid = fork // croak "fork: $!";

    if ($pid == 0) {
        setpgrp;
        open STDERR, '>>', "$self->{root}/logs/stderr"
          and open STDOUT, '>&', \*STDERR
          and exec { nginx_file() } $self->command;
        POSIX::_exit(127);
    }

    $running{ $self->{pid} = $pid } = 1;

    wait_until 'nginx has started', sub { $self->workers || $self->exited };

    return defined $self->{pid};
}

sub start ($self) {
    $self->launch or die "nginx did not start:\n", $self->stderr, "\n";
    return $self;
}

# The process ids of the workers that take new connections.
sub workers ($self) {
    my $log  = $self->log_since($self->{log_start});
    my %gone = map { $_ => 1 } $log =~ /worker process (\d+) exited/g,
      $log =~ /(\d+)#\d+: gracefully shutting down/g;

    return grep { !$gone{$_} } $log =~ /start worker process (\d+)/g;
}

# Returns whether the new configuration took over.  $meanwhile is called
# throughout the wait.
sub reload ($self, $meanwhile = sub { }) {
    my $offset = length $self->error_log;
    my %old    = map { $_ => 1 } $self->workers;

    kill HUP => $self->{pid};

    return 'taken' eq wait_until 'the reload has ended', sub {
        $meanwhile->();

        return 'refused' if $self->log_since($offset) =~ /\[emerg\]/;

        my @workers = $self->workers;
        return @workers && (all { !$old{$_} } @workers) && 'taken';
    };
}

sub kill_worker ($self, $pid, $meanwhile = sub { }) {
    grep { $_ == $pid } $self->workers or croak "$pid is not our worker";

    kill KILL => $pid;

    return wait_until 'the worker is replaced', sub {
        $meanwhile->();
        return $self->error_log =~ /process $pid exited.*start worker process/s;
    };
}

# QUIT is graceful, TERM is fast, and KILL takes the workers along.
sub stop ($self, $signal = 'QUIT') {
    return if !$self->{pid};

    kill $signal => $signal eq 'KILL' ? -$self->{pid} : $self->{pid};

    return wait_until 'nginx has stopped', sub { $self->exited };
}

1;

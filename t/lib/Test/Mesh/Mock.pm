package Test::Mesh::Mock;

# Starts t/lib/mock.py, steers it, and asks what it has received.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Carp       qw(croak);
use IPC::Open2 qw(open2);
use List::Util qw(pairmap);

use Test::Mesh::HTTP;
use Test::Mesh::Util qw(checkout free_port to_json wait_until);

my $mock;

# A test file has one mock, and one port for the gateway that it calls.
sub instance ($class) {
    return $mock if $mock;

    my ($port, $gateway_port) = (free_port, free_port);
    my $pid = open2(my $from, my $to, 'python3', checkout . '/t/lib/mock.py',
        $port, $gateway_port);

    defined readline $from or croak 'the mock did not start';

    return $mock = bless {
        pid          => $pid,
        stdin        => $to,
        port         => $port,
        gateway_port => $gateway_port,
    }, $class;
}

END {
    if ($mock) {
        local $? = 0;
        close $mock->{stdin};
        waitpid $mock->{pid}, 0;
    }
}

sub port         ($self) { return $self->{port} }
sub gateway_port ($self) { return $self->{gateway_port} }

sub control ($self, $action, $name = '', @values) {
    my $body = to_json({ name => $name, values => \@values });

    return Test::Mesh::HTTP->new($self->{port})
      ->request(POST => "/control/$action", [], $body)->reply->json;
}

# Forgets everything, and lets go of whatever is held.
sub clear ($self) { return $self->control('reset') }

# A hash as a query.  A list of headers repeats, and a body may be JSON's data.
sub query ($self, $way) {
    return $way if !ref $way;

    my %way   = %$way;
    my $lines = delete $way{header} // [];

    if (ref $way{body}) {
        $way{body} = to_json($way{body});
        $way{type} //= 'application/json';
    }

    return join '&',
      pairmap { "$a=" . $b =~ s/([^\w,])/sprintf '%%%02X', ord $1/aegr }
    %way{ sort keys %way },
      map { (header => $_) } ref $lines ? @$lines : $lines;
}

# How an agent or a webhook answers its next requests; the last way stays.
sub plan ($self, $name, @ways) {
    return $self->control(plan => $name, map { $self->query($_) } @ways);
}

sub release ($self, $latch) { return $self->control(release => $latch) }

# Without a name, these three cover every agent and webhook.
sub count ($self, $name = '') { return $self->control(count => $name) }

sub received ($self, $name = '') {
    return $self->control(received => $name)->@*;
}

sub digests ($self, $name = '') {
    return $self->control(digests => $name)->@*;
}

# One header's value in each request.
sub headers ($self, $name, $header) {
    return $self->control(headers => $name, lc $header)->@*;
}

# Returns the requests, once that many have come in whole.
sub await ($self, $name, $count = 1) {
    wait_until "$name has $count requests",
      sub { $self->count($name) >= $count };

    return wait_until(
        "$name has their bodies",
        sub {
            my @requests = $self->received($name);
            return !(grep { !defined $_->{body} } @requests) && \@requests;
        }
    )->@*;
}

1;

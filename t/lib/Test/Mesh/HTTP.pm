package Test::Mesh::HTTP;

# One HTTP/1.1 connection to a loopback port.  Sending and reading are separate
# steps, so a test can keep many calls in flight, or abandon one.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Carp qw(croak);
use IO::Select;
use IO::Socket::INET;
use List::Util qw(pairs);

use Test::Mesh::Reply;
use Test::Mesh::Util qw(PATIENCE);

sub new ($class, $port) {
    my $socket = IO::Socket::INET->new("127.0.0.1:$port")
      or croak "connect to port $port: $!";

    return bless { socket => $socket, buffer => '', methods => [] }, $class;
}

# Headers are a list of names and values.  Unless they frame the body
# themselves, it gets a Content-Length.
sub request ($self, $method, $target, $headers = [], $body = undef) {
    my $head = join '', "$method $target HTTP/1.1\r\nHost: localhost\r\n",
      map { "$_->[0]: $_->[1]\r\n" } grep { defined $_->[1] } pairs @$headers;

    if (defined $body && $head !~ /^(?:Content-Length|Transfer-Encoding):/mi) {
        $head .= 'Content-Length: ' . length($body) . "\r\n";
    }

    push $self->{methods}->@*, $method;

    return $self->put("$head\r\n" . ($body // ''));
}

# A server may answer and close before it has read everything, so a failed
# write is left for the reply to explain.
sub put ($self, $bytes) {
    print { $self->{socket} } $bytes;
    return $self;
}

sub hang_up ($self) {
    close $self->{socket};
    return;
}

# Whether the reply has begun, or the server has closed.
sub answered ($self) {
    return length $self->{buffer}
      || !!IO::Select->new($self->{socket})->can_read(0);
}

sub fill ($self) {
    IO::Select->new($self->{socket})->can_read(PATIENCE)
      or die "gave up waiting for a reply\n";

    return sysread $self->{socket}, $self->{buffer}, 1 << 18,
      length $self->{buffer};
}

# Reads on until the unread bytes match, and leaves them unread.
sub await ($self, $pattern) {
    while ($self->{buffer} !~ $pattern) {
        $self->fill or return 0;
    }

    return 1;
}

# Returns fewer bytes only if the server closes first.
sub take ($self, $length) {
    while (length $self->{buffer} < $length) {
        $self->fill or last;
    }

    return substr $self->{buffer}, 0, $length, '';
}

sub take_through ($self, $end) {
    $self->await(qr/\Q$end/) or return '';
    return $self->take(index($self->{buffer}, $end) + length $end);
}

sub take_chunks ($self) {
    my $body = '';

    while ($self->take_through("\r\n") =~ /^([[:xdigit:]]+)/) {
        my $size = hex $1;

        $body .= $self->take($size);
        $self->take_through("\r\n");

        return ($body, 1) if $size == 0;
    }

    return ($body, 0);
}

# Returns the body, and whether all of it came.
sub take_body ($self, $reply, $method) {
    my $length = $reply->header('Content-Length');

    return ('', 0) if $reply->status == 0;
    return ('', 1) if $method eq 'HEAD' || $reply->status =~ /^(?:1..|[23]04)$/;
    return $self->take_chunks if $reply->header('Transfer-Encoding');

    my $body = $self->take($length // 1 << 30);

    return ($body, !defined $length || length $body == $length);
}

sub reply ($self) {
    my $method = shift $self->{methods}->@*;
    my $reply  = Test::Mesh::Reply->new($self->take_through("\r\n\r\n"));

    @$reply{qw(body whole)} = $self->take_body($reply, $method);

    return $reply;
}

1;

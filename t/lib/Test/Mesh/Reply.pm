package Test::Mesh::Reply;

# An HTTP reply.  Its status is 0 if the server closed without one.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Test::Mesh::Util qw(from_json);

sub new ($class, $head, $body = '') {
    return bless { head => $head, body => $body, whole => 1 }, $class;
}

sub head   ($self) { return $self->{head} }
sub body   ($self) { return $self->{body} }
sub whole  ($self) { return $self->{whole} }
sub json   ($self) { return from_json($self->{body}) }
sub status ($self) { return $self->{head} =~ m{\AHTTP/\S+ (\d+)} ? $1 : 0 }

# Repeated headers are joined with commas.
sub header ($self, $name) {
    my @values = $self->{head} =~ /^\Q$name\E:[ ]*(.*?)\r$/gim;
    return @values ? join ', ', @values : undef;
}

# "200", or for a refusal "508 ChainCapExceeded".
sub verdict ($self) {
    return join ' ', $self->status, $self->header('Mesh-Error') // ();
}

1;

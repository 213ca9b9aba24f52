# Serves the folder site on localhost, with nothing but the Perl that comes with git.
use strict;
use IO::Socket::INET;

my %types = (html => 'text/html', css => 'text/css', js => 'text/javascript');
my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1:8000', Listen => 16, ReuseAddr => 1) or die $!;
$SIG{CHLD} = 'IGNORE';
while (my $client = $listener->accept) {
    next if fork;
    local $/ = "\r\n\r\n";
    my ($name, $type) = <$client> =~ m{^GET /(\w+\.(\w+))};
    ($name, $type) = ('index.html', 'html') unless $name;
    undef $/;
    if (open my $file, '<', "site/$name") {
        print $client "HTTP/1.0 200 OK\r\nContent-Type: $types{$type}; charset=utf-8\r\n\r\n", <$file>;
    } else {
        print $client "HTTP/1.0 404 Not Found\r\n\r\n";
    }
    exit;
}

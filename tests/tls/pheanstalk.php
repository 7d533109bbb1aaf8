<?php

// Usage: php -d openssl.cafile=CA pheanstalk.php PORT
// Passes a job that spans several records through an unmodified client, over TLS.

declare(strict_types=1);

require 'Pheanstalk/autoload.php';

use Pheanstalk\Pheanstalk;
use Pheanstalk\SocketFactory;

$sockets = new SocketFactory('tls://localhost', (int) $argv[1], 10, SocketFactory::FSOCKOPEN);
$queue = Pheanstalk::createWithFactory($sockets);
$body = random_bytes(60000);
$queue->put($body);
$job = $queue->reserve();
if ($job->getData() !== $body) {
    throw new LogicException('the body has changed');
}
$queue->delete($job);

<?php

$address = parse_url('tcp://' . env('QUEUE_ADDRESS'));

// But for the address, this is the connection of a new Laravel application.
return [
    'default' => 'beanstalkd',
    'connections' => [
        'beanstalkd' => [
            'driver' => 'beanstalkd',
            'host' => $address['host'],
            'port' => $address['port'],
            'queue' => 'default',
            'retry_after' => 90,
            'block_for' => 0,
            'after_commit' => false,
        ],
    ],
];

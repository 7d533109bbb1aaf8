<?php

// Usage: php pheanstalk.php tour|close|work|calls HOST:PORT (see programs.h)

declare(strict_types=1);

require 'Pheanstalk/autoload.php';

use Pheanstalk\JobId;
use Pheanstalk\Pheanstalk;

function connect(): Pheanstalk
{
    $address = parse_url('tcp://' . $GLOBALS['argv'][2]);
    return Pheanstalk::create($address['host'], $address['port']);
}

function check(mixed $expected, mixed $actual): void
{
    if ($expected !== $actual) {
        throw new LogicException(sprintf('expected %s, got %s', json_encode($expected), json_encode($actual)));
    }
}

function followOneJob(Pheanstalk $queue): void
{
    $id = $queue->useTube('mail')->put("two\r\nlines\0", 5, 600, 10)->getId();
    check($id, $queue->peekDelayed()->getId());
    check(1, $queue->kick(10));
    $job = $queue->watchOnly('mail')->reserve();
    check("two\r\nlines\0", $job->getData());
    $queue->touch($job);
    $stats = $queue->statsJob($job);
    check(['mail', 'reserved', '5'], [$stats['tube'], $stats['state'], $stats['pri']]);
    $queue->bury($job);
    check($id, $queue->peekBuried()->getId());
    $queue->kickJob($job);
    $queue->pauseTube('mail', 600);
    check(null, $queue->reserveWithTimeout(0));
    $queue->resumeTube('mail');
    $queue->delete($queue->reserve());
    check(null, $queue->peekReady());
    check(['default', 'mail'], $queue->listTubes());
    check('mail', $queue->statsTube('mail')['name']);
    check('1', $queue->stats()['total-jobs']);
}

// Pheanstalk's own tests drop a connection, and at once look for its job from another.
function lookAfterClosing(Pheanstalk $observer): void
{
    $job = $observer->useTube('closing')->put('job');
    foreach (range(1, 500) as $round) {
        $worker = connect();
        check($job->getId(), $worker->watchOnly('closing')->reserveWithTimeout(0)?->getId());
        unset($worker);
        check('ready', $observer->statsJob($job)['state']);
    }
}

// The commands of a Laravel worker, which counts attempts by `reserves`.
function retryEachJobOnce(Pheanstalk $queue): void
{
    foreach (range(1, 200) as $number) {
        $queue->useTube('squares')->put(json_encode(['number' => $number]));
    }
    $sum = 0;
    while ($job = $queue->watchOnly('squares')->reserveWithTimeout(0)) {
        check(['squares'], $queue->listTubesWatched(true));
        if ($queue->statsJob($job)['reserves'] === '1') {
            $queue->release($job);
            continue;
        }
        check('2', $queue->statsJob($job)['reserves']);
        $sum += json_decode($job->getData())->number ** 2;
        $queue->delete($job);
    }
    check(2686700, $sum);
}

function work(Pheanstalk $queue): void
{
    while ($job = $queue->watchOnly('mail')->reserveWithTimeout(0)) {
        if ($job->getData() === 'poison') {
            exit(70);
        }
        echo $job->getData(), "\n";
        $queue->delete($job);
    }
}

function call(Pheanstalk $queue, string $name, string $argument = ''): mixed
{
    $job = fn () => new JobId((int) $argument);
    return match ($name) {
        'use' => $queue->useTube($argument),
        'put' => $queue->put(str_repeat('x', (int) $argument))->getId(),
        'watch' => $queue->watch($argument),
        'ignore' => $queue->ignore($argument),
        'reserve' => $queue->reserve()->getId(),
        'reserve-with-timeout' => $queue->reserveWithTimeout((int) $argument)?->getId(),
        'delete' => $queue->delete($job()),
        'release' => $queue->release($job()),
        'bury' => $queue->bury($job()),
        'touch' => $queue->touch($job()),
        'kick' => $queue->kick((int) $argument),
        'kick-job' => $queue->kickJob($job()),
        'pause-tube' => $queue->pauseTube($argument, 600),
        'peek' => $queue->peek($job()),
        'peek-ready' => $queue->peekReady(),
        'peek-delayed' => $queue->peekDelayed(),
        'peek-buried' => $queue->peekBuried(),
        'stats' => $queue->stats(),
        'stats-job' => $queue->statsJob($job()),
        'stats-tube' => $queue->statsTube($argument),
        'list-tubes' => $queue->listTubes(),
        'list-tubes-watched' => $queue->listTubesWatched(true),
        'list-tube-used' => $queue->listTubeUsed(true),
    };
}

function obeyCalls(Pheanstalk $queue): void
{
    while ($line = fgets(STDIN)) {
        $words = explode(' ', rtrim($line));
        if ($words[0] === 'new-client') {
            $queue = connect();
            continue;
        }
        try {
            $value = call($queue, ...$words);
            echo is_scalar($value) ? "returned $value" : 'returned', "\r\n";
        } catch (Exception $error) {
            echo 'raised ', $error::class, ': ', $error->getMessage(), "\r\n";
        }
    }
}

$steps = [
    'tour' => ['followOneJob', 'retryEachJobOnce'],
    'close' => ['lookAfterClosing'],
    'work' => ['work'],
    'calls' => ['obeyCalls'],
];
foreach ($steps[$argv[1]] as $step) {
    $step(connect());
}

<?php

// Usage: php pheanstalk.php tour|work PORT (see clients.c)

declare(strict_types=1);

require 'Pheanstalk/autoload.php';

use Pheanstalk\Exception\JobTooBigException;
use Pheanstalk\Pheanstalk;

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

function surviveARefusal(Pheanstalk $queue): void
{
    try {
        $queue->put(str_repeat('x', 70000));
        throw new LogicException('the job was not refused');
    } catch (JobTooBigException) {
        check('default', $queue->listTubeUsed(true));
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

$steps = ['tour' => ['followOneJob', 'surviveARefusal', 'retryEachJobOnce'], 'work' => ['work']];
foreach ($steps[$argv[1]] as $step) {
    $step(Pheanstalk::create('127.0.0.1', (int) $argv[2]));
}

<?php

// The console of a small Laravel application. programs.h describes its commands.

declare(strict_types=1);

namespace App;

require 'Illuminate/autoload.php';
require 'Pheanstalk/autoload.php';
require __DIR__ . '/../task.php';

use Illuminate\Bus\Queueable;
use Illuminate\Contracts;
use Illuminate\Foundation;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Facades\Queue;
use Symfony\Component\Console\Input\ArgvInput;
use Symfony\Component\Console\Output\ConsoleOutput;

final class Job implements Contracts\Queue\ShouldQueue
{
    use Foundation\Bus\Dispatchable;
    use InteractsWithQueue;
    use Queueable;

    public function __construct(private Task $task, public ?int $tries)
    {
    }

    public function handle(): void
    {
        if ($this->task->hasFault('throttle')) {
            $this->task->record('released');
            $this->release();
        } else {
            $this->task->perform();
        }
    }

    public function failed(): void
    {
        $this->task->record('failed');
    }
}

final class Kernel extends Foundation\Console\Kernel
{
    protected function commands(): void
    {
        $this->command('send {tube} {names*} {--tries=}', function ($tube, $names) {
            $tries = $this->option('tries');
            foreach ($names as $name) {
                Job::dispatch(new Task($name), $tries === null ? null : (int) $tries)->onQueue($tube);
            }
        });
        $this->command('size {tube}', fn ($tube) => $this->line((string) Queue::size($tube)));
    }
}

// Nothing is written into the source tree.
putenv('APP_SERVICES_CACHE=' . getenv('APP_DIRECTORY') . '/services.php');
putenv('APP_PACKAGES_CACHE=' . getenv('APP_DIRECTORY') . '/packages.php');

$app = new Foundation\Application(__DIR__);
$app->singleton(Contracts\Console\Kernel::class, Kernel::class);
$app->singleton(Contracts\Debug\ExceptionHandler::class, Foundation\Exceptions\Handler::class);
exit($app->make(Contracts\Console\Kernel::class)->handle(new ArgvInput(), new ConsoleOutput()));

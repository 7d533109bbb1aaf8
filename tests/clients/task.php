<?php

declare(strict_types=1);

namespace App;

use RuntimeException;

/**
 * The work behind each job of the Laravel and Symfony applications (see programs.h). Until the
 * test fixes it, a task whose name starts with "slow" waits, "crash" kills its worker, "throw"
 * throws, and in Laravel "throttle" releases its job. One named "hang" never ends. Any other just
 * finishes.
 */
final class Task
{
    public function __construct(public readonly string $name)
    {
    }

    public function perform(): void
    {
        self::append('start-times', (string) (hrtime(true) / 1e9));
        $this->record('started');
        while ($this->hasFault('slow') || $this->name === 'hang') {
            usleep(2000);
        }
        if ($this->hasFault('crash')) {
            posix_kill(getmypid(), SIGKILL);
        }
        if ($this->hasFault('throw')) {
            throw new RuntimeException("$this->name went wrong");
        }
        $this->record('finished');
    }

    public function hasFault(string $fault): bool
    {
        return str_starts_with($this->name, $fault) && !file_exists(getenv('APP_DIRECTORY') . '/fixed');
    }

    public function record(string $event): void
    {
        self::append('journal', "$event $this->name");
    }

    private static function append(string $file, string $line): void
    {
        file_put_contents(getenv('APP_DIRECTORY') . "/$file", "$line\n", FILE_APPEND);
    }
}

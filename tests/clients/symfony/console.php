<?php

// The console of a small Symfony application. programs.h describes its commands.

declare(strict_types=1);

namespace App;

require 'Symfony/Bundle/FrameworkBundle/autoload.php';
require 'Symfony/Component/Messenger/Bridge/Beanstalkd/autoload.php';
require __DIR__ . '/../task.php';

use Symfony\Bundle\FrameworkBundle\Console\Application;
use Symfony\Bundle\FrameworkBundle\FrameworkBundle;
use Symfony\Component\Config\Loader\LoaderInterface;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\HttpKernel;

final class Handler
{
    public function __invoke(Task $task): void
    {
        $task->perform();
    }
}

final class Kernel extends HttpKernel\Kernel
{
    public function registerBundles(): iterable
    {
        return [new FrameworkBundle()];
    }

    public function registerContainerConfiguration(LoaderInterface $loader): void
    {
        $loader->load(function (ContainerBuilder $container) {
            $container->loadFromExtension('framework', [
                'messenger' => [
                    'transports' => ['mail' => '%env(MESSENGER_TRANSPORT_DSN)%'],
                    'routing' => [Task::class => 'mail'],
                ],
            ]);
            $container->register(Handler::class)->addTag('messenger.message_handler');
            $container->setAlias('bus', 'messenger.default_bus')->setPublic(true);
        });
    }

    public function getProjectDir(): string
    {
        return getenv('APP_DIRECTORY');
    }
}

function chooseTube(string $tube): void
{
    $_ENV['MESSENGER_TRANSPORT_DSN'] = sprintf('beanstalkd://%s?tube_name=%s', getenv('QUEUE_ADDRESS'), $tube);
}

chooseTube('mail');
$kernel = new Kernel('prod', false);
$console = new Application($kernel);
$console->register('send')
    ->addArgument('tube', InputArgument::REQUIRED)
    ->addArgument('names', InputArgument::IS_ARRAY)
    ->setCode(function (InputInterface $input) use ($kernel) {
        chooseTube($input->getArgument('tube'));
        foreach ($input->getArgument('names') as $name) {
            $kernel->getContainer()->get('bus')->dispatch(new Task($name));
        }
    });
$console->run();

# frozen_string_literal: true

# Usage: ruby beaneater.rb tour|work|calls HOST:PORT (see programs.h)
require 'beaneater'

def connect
  Beaneater.new(ARGV.fetch(1))
end

def check(expected, actual)
  raise "expected #{expected.inspect}, got #{actual.inspect}" unless expected == actual
end

def each_ready_job(client, tube)
  client.tubes.watch!(tube)
  loop { yield client.tubes.reserve(0) }
rescue Beaneater::TimedOutError
  nil
end

def follow_one_job(client)
  tube = client.tubes['mail']
  id = tube.put("two\r\nlines", pri: 5, delay: 600, ttr: 10)[:id]
  check id, tube.peek(:delayed).id
  tube.kick(1)
  job = tube.reserve(0)
  check "two\r\nlines", job.body
  job.touch
  check ['mail', 'reserved', 5, 10], [job.tube, job.stats.state, job.pri, job.ttr]
  job.release(pri: 7, delay: 0)
  tube.reserve(0).bury
  check 1, tube.stats.current_jobs_buried
  job.kick
  check [2, 1, 1, 2], (%w[reserves releases buries kicks].map { |key| job.stats[key] })
  tube.pause(600)
  check 600, tube.stats.pause
  client.jobs.find(id).delete
  check nil, client.jobs.find(id)
end

# This client reads replies with a real YAML parser.
def read_yaml(client)
  check '1.13', client.stats.version
  %w[id hostname os platform].each { |key| check String, client.stats[key].class }
  check true, client.tubes.all.map(&:name).include?('default')
  %w[007 true null 1e3 2024-01-01 0x1f 1_000 .inf no].each do |name|
    tube = client.tubes[name]
    check name, client.jobs.find(tube.put('x')[:id]).tube
    check name, tube.stats.name
  end
end

def share_work(client)
  (1..200).each { |number| client.tubes['squares'].put(number.to_s) }
  workers = Array.new(4) do
    Thread.new do
      sum = 0
      each_ready_job(connect, 'squares') { |job| sum += Integer(job.body)**2 if job.delete }
      sum
    end
  end
  check 2_686_700, workers.sum(&:value)
end

def work(client)
  each_ready_job(client, 'mail') do |job|
    exit!(70) if job.body == 'poison'
    puts job.body
    job.delete
  end
end

# The library would check that it holds the job, and so never ask the server.
def held_job(client, id)
  Beaneater::Job.new(client, { id: id, status: 'RESERVED' })
end

CALLS = {
  'auth' => ->(client, token) { client.connection.transmit("auth #{token}")[:status] },
  'use' => ->(client, tube) { client.tubes.use(tube) },
  'put' => ->(client, size) { client.tubes[client.tubes.last_used].put('x' * Integer(size))[:id] },
  'watch' => ->(client, tube) { client.tubes.watch(tube) },
  'ignore' => ->(client, tube) { client.tubes.ignore(tube) },
  'reserve' => ->(client) { client.tubes.reserve.id },
  'reserve-with-timeout' => ->(client, seconds) { client.tubes.reserve(seconds).id },
  'delete' => ->(client, id) { held_job(client, id).delete },
  'release' => ->(client, id) { held_job(client, id).release },
  'bury' => ->(client, id) { held_job(client, id).bury },
  'touch' => ->(client, id) { held_job(client, id).touch },
  'kick' => ->(client, bound) { client.tubes['default'].kick(bound) },
  'kick-job' => ->(client, id) { held_job(client, id).kick },
  'pause-tube' => ->(client, tube) { client.tubes[tube].pause(600) },
  'peek' => ->(client, id) { client.jobs.find(id) },
  'peek-ready' => ->(client) { client.tubes['default'].peek(:ready) },
  'peek-delayed' => ->(client) { client.tubes['default'].peek(:delayed) },
  'peek-buried' => ->(client) { client.tubes['default'].peek(:buried) },
  'stats' => ->(client) { client.stats.keys },
  'stats-job' => ->(client, id) { held_job(client, id).stats },
  'stats-tube' => ->(client, tube) { client.tubes[tube].stats },
  'list-tubes' => ->(client) { client.tubes.all },
  'list-tubes-watched' => ->(client) { client.tubes.watched },
  'list-tube-used' => ->(client) { client.tubes.used.name }
}.freeze

def outcome
  value = yield
  value.is_a?(String) ? "returned #{value}" : 'returned'
rescue RuntimeError => e
  "raised #{e.class}: #{e.message}"
end

def obey_calls
  client = nil
  $stdout.sync = true
  $stdin.each_line do |line|
    name, *arguments = line.split
    next client = nil if name == 'new-client'

    print outcome { CALLS.fetch(name).call(client ||= connect, *arguments) }, "\r\n"
  end
end

case ARGV.fetch(0)
when 'tour' then %i[follow_one_job read_yaml share_work].each { |step| send(step, connect) }
when 'work' then work(connect)
when 'calls' then obey_calls
end

# frozen_string_literal: true

# Usage: ruby beaneater.rb tour|work PORT (see clients.c)
require 'beaneater'

def connect
  Beaneater.new("127.0.0.1:#{ARGV.fetch(1)}")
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

steps = { 'tour' => %i[follow_one_job read_yaml share_work], 'work' => %i[work] }
steps.fetch(ARGV.fetch(0)).each { |step| send(step, connect) }

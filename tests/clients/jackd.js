// Usage: node jackd.js tour|work PORT (see clients.c)
'use strict';

const assert = require('node:assert/strict');
const JackdClient = require('jackd');

const [scenario, port] = process.argv.slice(2);

async function withTube(tube, action) {
  const client = await new JackdClient().connect({ host: '127.0.0.1', port: Number(port) });
  await client.use(tube);
  await client.watch(tube);
  await client.ignore('default');
  const result = await action(client);
  await client.disconnect();
  return result;
}

async function followOneJob(client) {
  const payload = Buffer.from('two\r\nlines, née ✓'.repeat(3000));
  const id = await client.put(String(payload), { priority: 5, delay: 600, ttr: 10 });
  assert.deepEqual(await client.peekDelayed(), { id, payload });
  await client.kickJob(id);
  assert.deepEqual(await client.reserve(), { id, payload });
  await client.touch(id);
  await client.release(id, { priority: 7 });
  await client.reserveJob(id);
  await client.bury(id, 9);
  assert.match(await client.statsJob(id), /^tube: mail\nstate: buried\npri: 9$/m);
  assert.equal(await client.kick(10), 1);
  assert.match(await client.statsTube('mail'), /^current-jobs-ready: 1$/m);
  assert.equal(await client.listTubesWatched(), '---\n- mail\n');
  await client.delete(id);
  await assert.rejects(client.peek(id), /NOT_FOUND/);
}

async function sumSquaresUntilStopped(client) {
  for (let sum = 0; ; ) {
    const job = await client.reserve();
    await client.delete(job.id);
    if (String(job.payload) === 'stop') return sum;
    sum += Number(job.payload) ** 2;
  }
}

async function shareWork(client) {
  const workers = Array.from({ length: 4 }, () => withTube('squares', sumSquaresUntilStopped));
  const numbers = Array.from({ length: 200 }, (_, index) => String(index + 1));
  for (const body of [...numbers, ...workers.map(() => 'stop')]) await client.put(body);
  const sums = await Promise.all(workers);
  assert.equal(sums.reduce((a, b) => a + b), 2686700);
}

async function work(client) {
  for (;;) {
    const job = await client.reserveWithTimeout(0).catch((error) => {
      if (error.message !== 'TIMED_OUT') throw error;
    });
    if (!job) return;
    if (String(job.payload) === 'poison') process.exit(70);
    console.log(String(job.payload));
    await client.delete(job.id);
  }
}

const scenarios = {
  tour: () => withTube('mail', followOneJob).then(() => withTube('squares', shareWork)),
  work: () => withTube('mail', work),
};

// Node also ends, quietly, if a promise is left waiting on a closed connection.
process.exitCode = 1;
scenarios[scenario]().then(() => {
  process.exitCode = 0;
});

// A real nginx in front of a server: under a path prefix, and on a slow link.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { eventually } from "./support.js";

const PREFIX = "/tools/queue/";
const DELAY_MS = 40;

/** Passes connections on to `port`, late by DELAY_MS in each direction. */
async function startSlowLink(port) {
  const link = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", allowHalfOpen: true });
    const late = (action) => (data) => setTimeout(action, DELAY_MS, data);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("data", late(to.write.bind(to))).on("end", late(to.end.bind(to)));
      from.on("error", late(to.destroy.bind(to, undefined)));
    }
  });
  await once(link.listen(0, "127.0.0.1").unref(), "listening");
  return link;
}

function configuration(port, linkPort) {
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  return `
    daemon off; master_process off; pid pid; events {}
    http {
      access_log off; ${paths.map((name) => `${name}_temp_path ${name};`).join(" ")}
      server {
        listen 127.0.0.1:${port};
        location ${PREFIX} {
          proxy_pass http://127.0.0.1:${linkPort}/;
          proxy_set_header Host $http_host;
        }
      }
    }`;
}

/** nginx cannot choose one itself. */
async function freePort() {
  const listener = createServer();
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

export async function startNginx(serverPort) {
  const directory = mkdtempSync(`${tmpdir()}/nginx-`);
  const link = await startSlowLink(serverPort);
  const port = await freePort();

  writeFileSync(`${directory}/nginx.conf`, configuration(port, link.address().port));
  const child = spawn(process.env.NGINX, ["-p", directory, "-c", "nginx.conf", "-e", "log"], {
    env: {},
  });
  const exited = once(child, "exit");
  await eventually(() => existsSync(`${directory}/pid`), true); // written once it listens
  return {
    url: `http://127.0.0.1:${port}${PREFIX}`,
    async stop() {
      child.kill("SIGKILL");
      await exited;
      link.close();
      rmSync(directory, { recursive: true });
    },
  };
}

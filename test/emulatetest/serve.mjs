// Runs one of emulate's services behind Unix sockets: calls come in at $PORT, and deliveries leave through ./hook.
// Its library is used because its command needs Node 24.
import { webcrypto } from "node:crypto";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";

// Debian 12's Node has this only as a module.
globalThis.crypto ??= webcrypto;

const [library, service, site, hookPort] = process.argv.slice(2);

function forward(from, to) {
  createServer((near) => {
    const far = connect(to);
    near.pipe(far).pipe(near);
    near.on("error", () => far.destroy());
    far.on("error", () => near.destroy());
  }).listen(from);
}

const { createEmulator } = await import(library);
const seed = JSON.parse(readFileSync("seed.json"));
if (service === "slack") {
  // The seed has no setting for the address of Slack's events.
  const { slackPlugin } = await import(library.replace("api.js", "dist-6ZQHD4DN.js"));
  const register = slackPlugin.register;
  slackPlugin.register = (app, store, webhooks, ...rest) => {
    webhooks.register({ url: `http://127.0.0.1:${hookPort}`, events: ["*"], active: true, owner: "slack" });
    register(app, store, webhooks, ...rest);
  };
}
await createEmulator({ service, port: 4000, baseUrl: site, seed });
forward({ host: "127.0.0.1", port: Number(hookPort) }, { path: "./hook" });
forward({ path: process.env.PORT }, { host: "127.0.0.1", port: 4000 });

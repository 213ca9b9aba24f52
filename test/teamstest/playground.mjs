// Runs Microsoft's Agents Playground behind Unix sockets: calls come in at $PORT, and deliveries leave through ./hook.
import { createRequire } from "node:module";
import { connect, createServer } from "node:net";

const [library] = process.argv.slice(2);
const socket = process.env.PORT;
const [port, hookPort] = [56150, 3978];

function forward(from, to) {
  createServer((near) => {
    const far = connect(to);
    near.pipe(far).pipe(near);
    near.on("error", () => far.destroy());
    far.on("error", () => near.destroy());
  }).listen(from);
}

forward({ host: "127.0.0.1", port: hookPort }, { path: "./hook" });
process.env.HOME = process.cwd();
process.env.TEAMSAPPTESTER_BROWSER = "none";
process.argv.splice(2, Infinity, "--app-endpoint", `http://127.0.0.1:${hookPort}/`, "--channel-id", "msteams",
  "--port", `${port}`, "--service-url", "http://playground.invalid/_connector", "--disable-telemetry");
createRequire(import.meta.url)(library).start();

const answers = () => fetch(`http://127.0.0.1:${port}/_debug/ping`).then(() => true, () => false);
while (!(await answers())) {
  await new Promise((resume) => setTimeout(resume, 50));
}
forward({ path: socket }, { host: "127.0.0.1", port });

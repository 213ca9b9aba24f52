const {spawn} = require('node:child_process');
const {readFileSync} = require('node:fs');
const {createServer} = require('node:http');
const {page} = require('./shop');

const server = createServer((request, response) => {
  response.end(request.url === '/logo.png' ? readFileSync('logo.png') : page());
});
server.listen(0, '127.0.0.1', () => {
  const flags = [
    '--headless', '--disable-gpu', '--screenshot=shot.png', '--window-size=400,300',
    // Chromium would otherwise call on its maker's hosts.
    '--no-proxy-server', '--disable-background-networking', '--disable-component-update',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ];
  spawn('chromium', [...flags, `http://127.0.0.1:${server.address().port}/`], {stdio: 'inherit'})
    .on('exit', status => process.exit(status ?? 1));
});

// Serves a hostile page on two ports, and keeps what each port was asked.
const page = require('node:fs').readFileSync(__dirname + '/hostile.html');
const asked = [];
for (const port of [8001, 8002]) {
  require('node:http').createServer((request, response) => {
    asked.push(`${port} ${request.method} ${request.url} ${request.headers.cookie ?? ''}`);
    response.setHeader('Access-Control-Allow-Origin', request.headers.origin ?? '*');
    if (request.url === '/asked') return response.end(asked.join('\n'));
    response.setHeader('Content-Type', 'text/html');
    response.setHeader('Clear-Site-Data', '"cookies"');
    response.end(page);
  }).on('upgrade', (request, socket) => {
    asked.push(`${port} upgrade ${request.url}`);
    socket.end();
  }).listen(port);
}

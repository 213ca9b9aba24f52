const {execFileSync} = require('node:child_process');
const greet = require('@acme/greet');

const sql = query => execFileSync('psql', ['-qAt', '-c', query], {encoding: 'utf8'}).trim();

function page() {
  const [name, colour] = sql('SELECT name, colour FROM customers').split('|');
  return `<!DOCTYPE html><body style="margin: 0; background: ${colour}"><img src="/logo.png"><h1>${greet(name)}</h1>`;
}

module.exports = {sql, page};

const assert = require('node:assert');
const {test} = require('node:test');
const {sql, page} = require('./shop');

test('the page greets the customer who is in the database', () => {
  sql("CREATE TABLE customers AS SELECT 'Ana' AS name, '#00ff00' AS colour");
  assert.match(page(), /Hello, Ana!/);
});

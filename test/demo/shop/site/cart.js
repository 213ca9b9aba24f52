const items = [
  {name: 'Sencha, 100 g', cents: 1295},
  {name: 'Glass teapot', cents: 3449},
];

const dollars = cents => '$' + (cents / 100).toFixed(2);

function total() {
  return items.reduce((sum, item) => sum + item.cents, 0);
}

function draw() {
  document.querySelector('#items').innerHTML = items
    .map(item => `<li>${item.name} <span>${dollars(item.cents)}</span></li>`)
    .join('');
  document.querySelector('#total').value = dollars(total());
}

draw();

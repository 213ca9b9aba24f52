cat > site/discount.js <<'END'
const rates = new Map([['SPRING', 0.10]]);

// discounted gives a price in cents after a code. An unknown code changes nothing.
export function discounted(cents, code) {
  const rate = rates.get(code.trim().toUpperCase()) ?? 0;
  return cents * (1 - rate);
}
END
sed -i -e "1i import {discounted} from './discount.js';\n\nconst code = document.querySelector('#code');" \
  -e 's/return \(items.reduce.*\)/const cents = \1\n  return discounted(cents, code.value);/' \
  -e "s/^draw();/code.addEventListener('input', draw);\n&/" site/cart.js
sed -i '/class="total"/i \  <label>Discount code <input id="code" placeholder="SPRING"></label>' site/index.html
git add -A && git commit -qm 'Add a discount code to the cart' && git push -q && git show --stat --format=

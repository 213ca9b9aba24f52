// Loads a preview again once its port answers. Asking keeps the sandbox awake, so the page gives up after a while.

const until = Date.now() + 10 * 60 * 1000;
while (Date.now() < until) {
  await new Promise(resolve => setTimeout(resolve, 1500));
  const response = !document.hidden && await fetch('/.parley/ready').catch(() => null);
  if (response?.ok) {
    location.reload();
    break;
  }
}
document.querySelector('#waiting').hidden = true;

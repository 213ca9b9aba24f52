// Fetches a turn's earlier steps, and opens a call's output at its end, where the verdict is.

document.addEventListener('click', async ({target}) => {
  const button = target.closest('[data-earlier]');
  if (!button) return;
  button.disabled = true;
  const response = await fetch(button.dataset.earlier).catch(() => null);
  button.disabled = false;
  if (!response?.ok) return void (button.textContent = 'They could not be fetched. Try again');
  const {content} = Object.assign(document.createElement('template'), {innerHTML: await response.text()});
  // The stream may have brought one of them meanwhile.
  for (const step of [...content.children]) if (document.getElementById(step.id)) step.remove();
  const next = content.querySelector('button, summary');
  button.replaceWith(content);
  next?.focus({preventScroll: true});
});

document.addEventListener('toggle', ({target}) => {
  const output = target.open && target.querySelector('.inside > pre');
  if (output && target.querySelector('summary .badge:last-of-type').textContent === 'shell') output.scrollTop = output.scrollHeight;
}, true);

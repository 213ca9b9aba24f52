// Adds a passkey, or signs in with one. A form's address gives the challenge under /begin, and takes the answer.

const form = document.querySelector('[data-passkey]');

const parsers = {create: 'parseCreationOptionsFromJSON', get: 'parseRequestOptionsFromJSON'};

const causes = {
  NotAllowedError: 'No passkey was used: the prompt was closed or timed out, or this device has none for Parley.',
  InvalidStateError: 'This device has a passkey for your account already.',
  TypeError: 'The server is out of reach. Try again.',
};

async function post(path, body) {
  const response = await fetch(path, {method: 'POST', body, headers: {Accept: 'application/json'}});
  const outcome = await response.json();
  if (!response.ok) throw new Error(outcome.say);
  return outcome;
}

async function prove() {
  const path = form.getAttribute('action'), method = form.dataset.passkey;
  const parse = window.PublicKeyCredential?.[parsers[method]];
  if (!parse) throw new Error('This browser has no passkeys, or is too old for them.');
  const body = new URLSearchParams(new FormData(form));
  const {options, state} = await post(path + '/begin', body);
  const credential = await navigator.credentials[method]({publicKey: parse(options)});
  body.set('state', state);
  body.set('credential', JSON.stringify(credential));
  location.assign((await post(path, body)).go);
}

async function submit(event) {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.querySelector('.problem')?.remove();
  form.ariaBusy = 'true';
  try {
    await prove();
  } catch (error) {
    const textContent = causes[error.name] ?? error.message;
    form.append(Object.assign(document.createElement('p'), {className: 'problem', role: 'alert', textContent}));
  }
  form.ariaBusy = null;
}

if (form) {
  form.addEventListener('submit', submit);
  form.hidden = location.origin !== form.dataset.origin;
  document.querySelector('[data-elsewhere]').hidden = !form.hidden;
}

// Sends forms without leaving the page, keeps the page current, and runs the composer.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function parse(html) {
  const element = make('template', {innerHTML: html}).content.firstElementChild;
  localize(element);
  return element;
}

function localize(within) {
  for (const time of all('time', within)) {
    const at = new Date(time.dateTime);
    const today = at.toDateString() === new Date().toDateString();
    time.textContent = at.toLocaleString([], {hour: 'numeric', minute: '2-digit', ...today || {day: 'numeric', month: 'short'}});
    time.title = at.toLocaleString();
  }
}

let toastTimer;
function toast(text) {
  one('#toast').textContent = text;
  clearTimeout(toastTimer);
  if (text) toastTimer = setTimeout(toast, 7000, '');
}

// Forms

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

function complain(form, {say, fields = {}}) {
  const places = all('[data-field]', form).filter(place => place.dataset.field in fields);
  const problem = textContent => make('p', {className: 'problem', role: 'alert', textContent});
  for (const place of places) place.append(problem(fields[place.dataset.field]));
  if (places.length) one('input, select, textarea', places[0]).focus();
  else if (form.matches('.inline, .buttons')) toast(say);
  else form.append(problem(say));
}

// post sends a form's data. Where no answer of Parley's came back, `lost` is set.
async function post(form, body) {
  try {
    const headers = {Accept: 'application/json', 'Time-Zone': Intl.DateTimeFormat().resolvedOptions().timeZone};
    const response = await fetch(form.getAttribute('action') ?? location.pathname, {method: 'POST', body, headers});
    return {ok: response.ok, outcome: await response.json()};
  } catch {
    return {lost: true, outcome: {say: 'The server is out of reach. Nothing is lost; try again.'}};
  }
}

function obey(outcome) {
  if (outcome.go) location.assign(outcome.go);
  else if (outcome.dialog) open(outcome.dialog);
  else if (outcome.say) toast(outcome.say);
}

async function submit(form, submitter) {
  const data = new FormData(form, submitter);
  if (!form.matches('.stack') && !data.has('key')) data.set('key', form.dataset.key ??= newKey());

  all('.problem', form).forEach(problem => problem.remove());
  form.ariaBusy = 'true';
  form.sending = true;
  const {ok, outcome} = await post(form, new URLSearchParams(data));
  const done = () => { form.ariaBusy = null; form.sending = false; };
  // A form that leads on stays busy while the next page loads, so that a second click does nothing.
  if (outcome.go) setTimeout(done, 3000);
  else done();
  if (!ok) return complain(form, outcome);

  delete form.dataset.key;
  form.dispatchEvent(new CustomEvent('sent', {detail: data}));
  form.closest('dialog')?.close(outcome.say ?? '');
  obey(outcome);
}

function open(html) {
  const dialog = document.body.appendChild(parse(html));
  dialog.onclose = () => {
    dialog.remove();
    if (!one('[data-refresh]')) return;
    sessionStorage.toast = dialog.returnValue;
    location.reload();
  };
  dialog.showModal();
}

document.addEventListener('submit', event => {
  const {target: form, submitter} = event;
  if ((submitter?.formMethod || form.getAttribute('method')) !== 'post') return;
  event.preventDefault();
  const warning = submitter?.dataset.confirm;
  if (form.send) return form.send();
  if (form.matches('.me')) sessionStorage.clear();
  if (!form.sending && (!warning || confirm(warning))) submit(form, submitter);
});

// A changed text is another message.
document.addEventListener('input', event => delete event.target.form?.dataset.key);

document.addEventListener('click', ({target}) => {
  const button = target.closest('button');
  const side = one('#side');
  if (button?.dataset.toggle) {
    button.ariaExpanded = side.classList.toggle('open');
    one('a', side).focus();
  } else if (!target.closest('#side')) {
    side?.classList.remove('open');
  }
  const actions = button?.matches('[data-actions]') && button.parentElement;
  for (const other of all('.actions[open]')) if (other !== actions) other.removeAttribute('open');
  if (actions) actions.toggleAttribute('open');
  if (button?.matches('[data-copy]')) {
    button.previousElementSibling.select();
    navigator.clipboard?.writeText(button.previousElementSibling.value).then(() => button.textContent = 'Copied');
  }
  if (button?.matches('[data-up]') && button.parentElement.previousElementSibling.matches('.row')) {
    button.parentElement.after(button.parentElement.previousElementSibling);
  }
});

document.addEventListener('keydown', event => {
  if (event.key === 'k' && (event.ctrlKey || event.metaKey) && one('#side')) {
    event.preventDefault();
    one('#side').classList.add('open');
    one('#side [name=q]').focus();
  } else if (event.key === 'Escape') {
    one('#side')?.classList.remove('open');
  }
});

// A phone may not have room for all of a conversation's tabs.
const shownTab = one('.page-tabs [aria-current]');
shownTab?.parentElement.scrollTo(shownTab.offsetLeft - innerWidth / 2, 0);

one('#project')?.addEventListener('change', ({target}) => {
  document.cookie = `parley_project=${encodeURIComponent(target.value)}; path=/; max-age=31536000; samesite=lax`;
  location.reload();
});

// The stream

// morph changes only what differs, so that a button can be pressed and text selected while an answer grows.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !old.attributes || old.id !== fresh.id) return old.replaceWith(fresh);
  // What is in such an element comes piece by piece.
  if (fresh.hasAttribute('data-keep')) return;
  for (const {name} of [...old.attributes]) if (name !== 'open' && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, i) => olds[i] ? morph(olds[i], child) : old.append(child));
  olds.slice(freshes.length).forEach(child => child.remove());
}

function place(fresh) {
  if (fresh.id === 'stale') return location.reload();
  const old = document.getElementById(fresh.id), items = document.getElementById(fresh.dataset.in ?? 'items');
  if (old) return morph(old, fresh);
  if (!items || !fresh.dataset.order) return;
  const isLater = item => +item?.dataset.order > +fresh.dataset.order;
  const later = isLater(items.lastElementChild) && [...items.children].find(isLater);
  if (!later) items.append(fresh);
  else if (later.previousElementSibling || 'whole' in items.dataset) later.before(fresh);
}

function follow(address) {
  let source, mark;
  const connect = () => {
    source?.close();
    // A browser has few connections to one server, so a hidden tab gives its own up.
    if (document.hidden) return;
    const url = new URL(address, location);
    url.searchParams.set('at', location.pathname);
    if (mark) url.searchParams.set('since', mark);
    source = new EventSource(url);
    source.onopen = () => document.body.classList.remove('offline');
    source.onerror = async () => {
      document.body.classList.add('offline');
      if (source.readyState !== EventSource.CLOSED) return;
      const page = await fetch(location.href, {method: 'HEAD'}).catch(() => null);
      if (page?.status >= 400 && page.status < 500) location.reload();
      else setTimeout(connect, 2000);
    };
    source.onmessage = ({data, lastEventId}) => {
      mark = lastEventId;
      for (const html of JSON.parse(data) ?? []) place(parse(html));
      document.dispatchEvent(new Event('placed'));
    };
  };
  document.addEventListener('visibilitychange', connect);
  connect();
}

// The composer

const maxFiles = 10, retryEvery = 3000, resendWithin = 5 * 60000;

// outbox sends a composer's messages one at a time and in order, each as it read when it was sent off. A message keeps
// its key, so that trying it again never posts it twice. takeBack returns one to the composer.
function outbox(form, takeBack) {
  const list = one('.outbox', form), store = 'outbox ' + location.pathname;
  const isEmpty = () => !one('textarea', form).value && !form.staged.length;
  let queue = JSON.parse(sessionStorage[store] ?? '[]'), underWay, retry;
  for (const message of queue) {
    if (message.files.length) message.refused = 'The page was left before this was sent. Attach its files again.';
    else if (Date.now() - message.at > resendWithin) message.refused ??= 'This may not have been sent.';
    message.files = [];
  }

  const drop = message => { queue = queue.filter(other => other !== message); };
  const line = message => {
    const item = make('li');
    const button = (textContent, act) => make('button', {type: 'button', textContent, onclick: () => { act(); flush(); }});
    item.append(make('span', {textContent: message.text || message.files.map(file => file.name).join(', ')}));
    if (!message.refused) item.append(make('small', {textContent: message.lost ? 'Waiting for the server…' : 'Sending…'}));
    if (message !== underWay) item.append(button('Edit', () => { drop(message); takeBack(message); }));
    if (message.refused) {
      item.append(button('Try again', () => delete message.refused), make('p', {className: 'problem', textContent: message.refused}));
    }
    return item;
  };
  const draw = () => {
    sessionStorage[store] = JSON.stringify(queue);
    list.replaceChildren(...queue.map(line));
  };
  const bodyOf = ({text, key, files}) => {
    const data = new FormData(form);
    data.set('text', text);
    data.set('key', key);
    files.forEach(file => data.append('file', file));
    return files.length ? data : new URLSearchParams(data);
  };
  async function flush() {
    const message = queue.find(message => !message.refused);
    if (underWay || !message) return draw();
    clearTimeout(retry);
    underWay = message;
    draw();
    const {ok, lost, outcome} = await post(form, bodyOf(message));
    underWay = null;
    message.lost = lost;
    if (lost) {
      retry = setTimeout(flush, retryEvery);
      return draw();
    }
    if (ok) {
      drop(message);
      obey(outcome);
    } else if (isEmpty()) {
      drop(message);
      takeBack(message);
      complain(form, outcome);
    } else {
      message.refused = outcome.say;
    }
    flush();
  }

  window.addEventListener('beforeunload', event => queue.some(message => !message.refused) && event.preventDefault());
  flush();
  return (text, files = []) => {
    all(':scope > .problem', form).forEach(problem => problem.remove());
    queue.push({text, files, key: newKey(), at: Date.now()});
    one('.scroller').scrollTop = 0;
    flush();
  };
}

function compose(form) {
  const text = one('textarea', form), list = one('#mentions'), picker = one('[type=file]', form);
  const draft = 'draft ' + location.pathname;
  const shown = () => list.hidden ? [] : all('li:not([hidden])', list);
  const typed = () => /(?:^|\s)@([\p{L}\p{N}._-]*)$/u.exec(text.value.slice(0, text.selectionStart))?.[1];
  const choose = option => {
    for (const other of all('li', list)) other.ariaSelected = other === option;
    text.setAttribute('aria-activedescendant', option?.id ?? '');
  };
  const complete = option => {
    text.setRangeText(option.textContent + ' ', text.selectionStart - typed().length, text.selectionStart, 'end');
    changed();
  };
  const changed = () => {
    sessionStorage[draft] = text.value;
    text.rows = Math.min(text.value.split('\n').length, 10);
    const start = typed()?.toLowerCase();
    for (const option of all('li', list)) option.hidden = start === undefined || !option.textContent.toLowerCase().startsWith(start);
    list.hidden = !one('li:not([hidden])', list);
    choose(shown()[0]);
  };
  const stage = files => {
    form.staged = files;
    one('.staged', form).replaceChildren(...files.map(file => {
      const chip = make('li', {className: 'chip', textContent: file.name});
      chip.append(make('button', {type: 'button', textContent: '×', ariaLabel: 'Remove ' + file.name, onclick: () => stage(form.staged.filter(f => f !== file))}));
      return chip;
    }));
  };
  const attach = files => {
    for (const file of files) {
      if (file.size > 25 << 20) toast(`${file.name} is over 25 MB.`);
      else if (form.staged.length >= maxFiles) toast(`A message takes ${maxFiles} files.`);
      else stage([...form.staged, file]);
    }
    text.focus();
  };

  text.value = sessionStorage[draft] ?? '';
  stage([]);
  changed();
  text.addEventListener('input', changed);
  text.addEventListener('input', () => one(':scope > .problem', form)?.remove());
  // The Enter that has just emptied the composer is not to open the next message with a blank line.
  text.addEventListener('beforeinput', event => event.inputType === 'insertLineBreak' && !text.value && event.preventDefault());
  text.addEventListener('keydown', event => {
    const options = shown(), at = options.findIndex(option => option.ariaSelected === 'true');
    const step = {ArrowDown: 1, ArrowUp: options.length - 1}[event.key];
    if (event.isComposing || event.shiftKey) return;
    if (options.length && step !== undefined) choose(options[(at + step) % options.length]);
    else if (options.length && ['Enter', 'Tab'].includes(event.key) && typed() !== undefined) complete(options[at]);
    else if (options.length && event.key === 'Escape') list.hidden = true;
    else if (event.key === 'Escape') all('[data-stop]').at(-1)?.click();
    else if (event.key === 'Enter') form.send();
    else return;
    event.preventDefault();
  });
  list.addEventListener('mousedown', event => {
    event.preventDefault();
    if (event.target.matches('li')) complete(event.target);
  });
  form.queue = outbox(form, message => {
    text.value = [message.text, text.value].filter(Boolean).join('\n');
    attach(message.files);
    changed();
  });
  form.send = () => {
    if (!text.value.trim() && !form.staged.length) return;
    form.queue(text.value, form.staged);
    text.value = '';
    stage([]);
    changed();
  };
  if (!picker) return;
  one('[data-attach]', form).onclick = () => picker.click();
  picker.onchange = () => { attach(picker.files); picker.value = ''; };
  text.addEventListener('paste', event => attach(event.clipboardData.files));
  for (const type of ['dragover', 'dragleave', 'drop']) {
    document.addEventListener(type, event => {
      if (!event.dataTransfer.types.includes('Files')) return;
      event.preventDefault();
      form.classList.toggle('dropping', type === 'dragover');
      if (type === 'drop') attach(event.dataTransfer.files);
    });
  }
}

// A huddle's voice, where the browser has one.

function talk(form, listen, aloud) {
  const pressed = button => button.ariaPressed === 'true';
  const Recognition = window.SpeechRecognition ?? window.webkitSpeechRecognition;
  const spoken = new Set(all('.answer').map(post => post.id));
  aloud.hidden = !window.speechSynthesis;
  aloud.onclick = () => { aloud.ariaPressed = !pressed(aloud); speechSynthesis.cancel(); };
  document.addEventListener('placed', () => {
    for (const post of all('.answer').filter(post => !spoken.has(post.id))) {
      spoken.add(post.id);
      const words = all('.prose > :not(pre, table)', post).map(part => part.textContent).join(' ');
      if (pressed(aloud)) speechSynthesis.speak(new SpeechSynthesisUtterance(words));
    }
  });
  listen.hidden = !Recognition;
  listen.onclick = () => {
    listen.ariaPressed = !pressed(listen);
    if (!pressed(listen)) return listen.ear.stop();
    const ear = listen.ear = Object.assign(new Recognition(), {continuous: true, lang: navigator.language});
    ear.onresult = ({results}) => {
      // It would hear the agent too.
      if (window.speechSynthesis?.speaking) return;
      const heard = results[results.length - 1][0].transcript.trim();
      if (heard) form.queue(heard);
    };
    ear.onerror = ({error}) => {
      if (error === 'no-speech') return;
      listen.ariaPressed = false;
      toast(`The browser cannot listen (${error}). You can still type.`);
    };
    ear.onend = () => pressed(listen) && listen.ear === ear && ear.start();
    ear.start();
  };
}

localize(document);
if (document.body.dataset.live) {
  follow(document.body.dataset.live);
  toast(sessionStorage.toast ?? '');
  delete sessionStorage.toast;
}
if (one('.composer')) compose(one('.composer'));
if (one('#listen')) talk(one('.composer'), one('#listen'), one('#aloud'));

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

async function submit(form, submitter) {
  const data = new FormData(form, submitter);
  let body = data;
  if (!form.matches('.stack') && !data.has('key')) data.set('key', form.dataset.key ??= newKey());
  if (form.staged?.length) form.staged.forEach(file => data.append('file', file));
  else body = new URLSearchParams(data);

  all('.problem', form).forEach(problem => problem.remove());
  form.ariaBusy = 'true';
  let ok = false, outcome = {say: 'The server is out of reach. Nothing is lost; try again.'};
  try {
    const response = await fetch(form.getAttribute('action') ?? location.pathname, {method: 'POST', body, headers: {Accept: 'application/json'}});
    [ok, outcome] = [response.ok, await response.json()];
  } catch { /* outcome says it */ }
  form.ariaBusy = null;
  if (!ok) return complain(form, outcome);

  delete form.dataset.key;
  form.dispatchEvent(new CustomEvent('sent', {detail: data}));
  form.closest('dialog')?.close(outcome.say ?? '');
  if (outcome.go) location.assign(outcome.go);
  else if (outcome.dialog) open(outcome.dialog);
  else if (outcome.say) toast(outcome.say);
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
  form.again = !!form.ariaBusy;
  if (form.matches('.me')) sessionStorage.clear();
  if (!form.ariaBusy && (!warning || confirm(warning))) submit(form, submitter);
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

one('#project')?.addEventListener('change', ({target}) => {
  document.cookie = `parley_project=${encodeURIComponent(target.value)}; path=/; max-age=31536000; samesite=lax`;
  location.reload();
});

// The stream

// morph changes only what differs, so that a button can be pressed and text selected while an answer grows.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !old.attributes) return old.replaceWith(fresh);
  for (const {name} of [...old.attributes]) if (name !== 'open' && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, i) => olds[i] ? morph(olds[i], child) : old.append(child));
  olds.slice(freshes.length).forEach(child => child.remove());
}

function place(fresh) {
  if (fresh.id === 'stale') return location.reload();
  const old = document.getElementById(fresh.id), items = one('#items');
  if (old) return morph(old, fresh);
  if (!items || !fresh.dataset.order) return;
  const later = [...items.children].find(item => +item.dataset.order > +fresh.dataset.order);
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
      else stage([...form.staged, file]);
    }
    delete form.dataset.key;
    text.focus();
  };

  text.value = sessionStorage[draft] ?? '';
  stage([]);
  changed();
  text.addEventListener('input', changed);
  text.addEventListener('keydown', event => {
    const options = shown(), at = options.findIndex(option => option.ariaSelected === 'true');
    const step = {ArrowDown: 1, ArrowUp: options.length - 1}[event.key];
    if (event.isComposing || event.shiftKey) return;
    if (options.length && step !== undefined) choose(options[(at + step) % options.length]);
    else if (options.length && ['Enter', 'Tab'].includes(event.key) && typed() !== undefined) complete(options[at]);
    else if (options.length && event.key === 'Escape') list.hidden = true;
    else if (event.key === 'Escape') all('[data-stop]').at(-1)?.click();
    else if (event.key === 'Enter') (text.value.trim() || form.staged.length) && form.requestSubmit();
    else return;
    event.preventDefault();
  });
  list.addEventListener('mousedown', event => {
    event.preventDefault();
    if (event.target.matches('li')) complete(event.target);
  });
  form.addEventListener('sent', ({detail: sent}) => {
    // What was typed while it was on its way stays.
    if (text.value.startsWith(sent.get('text'))) text.value = text.value.slice(sent.get('text').length).trimStart();
    stage(form.staged.slice(sent.getAll('file').length));
    changed();
    one('.scroller').scrollTop = 0;
    if (form.again && text.value.trim()) form.requestSubmit();
  });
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
      one('textarea', form).value += results[results.length - 1][0].transcript;
      form.requestSubmit();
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

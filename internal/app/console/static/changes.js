// Fetches the diffs that the Changes page came without, and keeps comments on lines until they are sent.

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const form = document.querySelector('#review');
const drafts = 'comments ' + location.pathname;
let comments = JSON.parse(sessionStorage[drafts] ?? '[]');

// Files

const parse = innerHTML => make('template', {innerHTML}).content;

function recolour(lines, coloured) {
  const fresh = coloured.querySelectorAll('code');
  lines.querySelectorAll(':scope > div > code').forEach((code, i) => {
    if (fresh[i]?.textContent === code.textContent) code.replaceWith(fresh[i]);
  });
}

async function load(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = 'true';
  const file = link.closest('.changed');
  try {
    const response = await fetch(link.href, {headers: {Accept: 'application/json'}});
    const answer = await response.json();
    const lines = file.querySelector('.lines');
    if (!response.ok) link.textContent = answer.say;
    // Lines that came without colours keep their element, which may have the focus.
    else if (lines) recolour(lines, parse(answer));
    else link.parentElement.replaceWith(parse(answer));
    if (!lines) prepare(file);
  } catch {
    link.textContent = 'The server is out of reach. Try again.';
  }
  link.ariaBusy = null;
}

const nearby = new IntersectionObserver(entries => {
  for (const {target} of entries.filter(entry => entry.isIntersecting)) {
    nearby.unobserve(target);
    load(target.querySelector('[data-unasked]'));
  }
}, {root: document.querySelector('.diffs'), rootMargin: '600px'});

for (const link of document.querySelectorAll('[data-unasked]')) nearby.observe(link.closest('.changed'));

// Comments

function placeOf(row) {
  const [before, after, code] = [...row.children].map(cell => cell.textContent);
  return {path: row.closest('.changed').dataset.path, line: +(after || before), removed: !after, code};
}

// A draft stays with its line only while that reads the same, whichever turn is shown.
const isAt = place => comment => ['path', 'line', 'removed', 'code'].every(key => comment[key] === place[key]);

function save() {
  const written = comments.filter(comment => comment.text.trim());
  sessionStorage[drafts] = form.elements.comments.value = JSON.stringify(written);
  form.querySelector('output').value = written.length ? `(${written.length})` : '';
  delete form.dataset.key;
}

function editor(comment) {
  const box = make('aside', {className: 'comment'});
  const text = make('textarea', {value: comment.text, rows: 2, ariaLabel: `Comment on line ${comment.line}`});
  text.oninput = () => { comment.text = text.value; save(); };
  text.onkeydown = event => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const remove = () => {
    comments = comments.filter(other => other !== comment);
    box.remove();
    save();
  };
  box.append(text, make('button', {type: 'button', textContent: 'Remove', onclick: remove}));
  shown.get(comment)?.remove();
  shown.set(comment, box);
  return box;
}

const shown = new Map();

function comment(row) {
  const place = placeOf(row);
  if (!comments.some(isAt(place))) {
    comments.push({...place, text: ''});
    row.after(editor(comments.at(-1)));
  }
  shown.get(comments.find(isAt(place))).querySelector('textarea').focus();
}

const rows = '.lines > div:not(.hunk)';

// prepare puts a file's drafts under their lines.
function prepare(file) {
  if (!form || !comments.some(comment => comment.path === file.dataset.path)) return;
  for (const row of file.querySelectorAll(rows)) {
    const draft = comments.find(isAt(placeOf(row)));
    if (draft) row.after(editor(draft));
  }
}

document.addEventListener('click', event => {
  const link = event.target.closest('[data-lines]');
  if (link) {
    event.preventDefault();
    load(link);
  } else if (form && event.target.matches(rows + ' > i')) {
    comment(event.target.parentElement);
  }
});

// In a file that has the focus, the arrow keys pick a line and Enter comments on it.
document.addEventListener('keydown', event => {
  if (!form || !event.target.matches('.lines')) return;
  const lines = [...event.target.querySelectorAll(rows)], at = lines.findIndex(row => row.ariaCurrent);
  const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (step && lines[at + step]) {
    if (lines[at]) lines[at].ariaCurrent = null;
    lines[at + step].ariaCurrent = 'true';
    lines[at + step].scrollIntoView({block: 'nearest'});
  } else if (event.key === 'Enter' && lines[at]) {
    comment(lines[at]);
  } else {
    return;
  }
  event.preventDefault();
});

if (form) {
  // Drafts begin above the files, so that none is sent unseen, and each moves to its line when that is drawn.
  document.querySelector('.diffs').prepend(...comments.map(draft => {
    const box = editor(draft);
    box.prepend(make('code', {textContent: `${draft.path}:${draft.line}`}));
    return box;
  }));
  document.querySelectorAll('.changed').forEach(prepare);
  save();
  form.addEventListener('sent', () => delete sessionStorage[drafts]);
}

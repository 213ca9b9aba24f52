import { Terminal } from '/xterm/xterm.js';
import { FitAddon } from '/xterm/fit.js';

const page = document.querySelector('.terminal-page');
const screen = page.querySelector('#terminal');
const status = page.querySelector('.terminal-status');
const maxMessage = 32 << 10;

// xterm.js writes style elements and style attributes, which the content policy forbids. On this page both become
// calls of the object model, which the policy allows. Its option documentOverride misses one of the elements.
const createElement = document.createElement.bind(document);
document.createElement = name => {
  if (name === 'style') {
    const sheet = new CSSStyleSheet();
    document.adoptedStyleSheets.push(sheet);
    return Object.defineProperty(createElement('template'), 'textContent', { set: text => sheet.replaceSync(text) });
  }
  const element = createElement(name);
  element.setAttribute = (key, value) => {
    if (key === 'style') element.style.cssText = value;
    else Element.prototype.setAttribute.call(element, key, value);
  };
  return element;
};

let terminal, socket;

function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(message);
}

function sendKeys(bytes) {
  for (let at = 0; at < bytes.length; at += maxMessage) send(bytes.subarray(at, at + maxMessage));
}

function sendSize() {
  send(JSON.stringify({ rows: terminal.rows, columns: terminal.cols }));
}

function draw() {
  page.querySelector('#terminal-offer').hidden = true;
  screen.hidden = status.hidden = false;
  const style = getComputedStyle(screen);
  terminal = new Terminal({
    fontFamily: style.fontFamily, fontSize: 13, lineHeight: 1.2, scrollback: 10000,
    theme: { background: style.backgroundColor, foreground: style.color, blue: '#7aa7ff', brightBlue: '#9dbcff' },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(screen);
  fit.fit();
  new ResizeObserver(() => fit.fit()).observe(screen);
  terminal.onResize(sendSize);
  terminal.onData(text => sendKeys(new TextEncoder().encode(text)));
  terminal.onBinary(text => sendKeys(Uint8Array.from(text, char => char.charCodeAt(0))));
  // Tab belongs to the shell, so this is the keyboard's way out.
  terminal.attachCustomKeyEventHandler(event => !(event.key === 'Tab' && event.shiftKey));
  // The console's own shortcuts are keys like any other here.
  screen.addEventListener('keydown', event => event.stopPropagation());
}

function say(text, ended) {
  status.querySelector('span').textContent = text;
  status.querySelector('button').hidden = !ended;
}

function describe(end) {
  if (!end) return 'The connection was lost, which ends the shell. The files stay.';
  if (end.say) return end.say[0].toUpperCase() + end.say.slice(1) + '.';
  return end.status ? `The shell ended with status ${end.status}.` : 'The shell has ended.';
}

function connect() {
  say('Opening the sandbox…');
  // A program that was cut off has left its modes on.
  if (terminal) terminal.write('\x1b[?1047l\x1b[?1000l\x1b[!p\r\n');
  else draw();
  terminal.focus();

  const address = new URL(page.dataset.socket, location);
  address.protocol = address.protocol.replace('http', 'ws');
  address.search = new URLSearchParams({ rows: terminal.rows, columns: terminal.cols });
  const opened = socket = new WebSocket(address);
  let begun, end;
  opened.binaryType = 'arraybuffer';
  opened.onopen = sendSize;
  opened.onmessage = ({ data }) => {
    if (typeof data === 'string') {
      end = JSON.parse(data);
      return;
    }
    if (!begun) say('Connected. Leaving this page ends the shell. Shift-Tab leaves the terminal.');
    begun = true;
    terminal.write(new Uint8Array(data), () => {
      if (socket === opened) send(JSON.stringify({ shown: data.byteLength }));
    });
  };
  opened.onclose = () => say(describe(end), true);
}

for (const button of page.querySelectorAll('[data-connect]')) button.addEventListener('click', connect);

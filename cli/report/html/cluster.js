// What the report and the game both draw: the cluster, and the code beside it.
// Every text goes in as a text node, so none of it can become markup.
/* exported data, element, button, clusterView, codeView, scrollCodeTo, isPlainKey */
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function button(className, label, action) {
  const node = element('button', className, label);
  node.addEventListener('click', action);
  return node;
}

// Shortcuts of the browser, such as Alt+Left, stay the browser's.
function isPlainKey(event) {
  return !event.altKey && !event.metaKey && !event.ctrlKey;
}

function badge(thread) {
  return element('span', `badge thread-${thread.number % 4}`, thread.name);
}

function jvmView(words, scene, node) {
  const threads = scene.threads.filter((thread) => thread.node === node);
  const trouble = scene.troubles[node];
  const hasManyBuyers = scene.threads.some((thread) => thread.buyer > 1);
  const holders = threads.filter((thread) => thread.monitor).map(badge);
  return element('div', `box jvm ${trouble || ''}`,
    element('b', '', `${words.jvm} ${node}`, trouble ? ` (${words[trouble]})` : ''),
    scene.usesMonitors ? element('div', holders.length ? 'monitor taken' : 'monitor',
      words.monitor, words.colon, ...holders.length ? holders : [words.free]) : '',
    ...threads.map((thread) => element('div', thread.ended ? 'thread ended' : 'thread', badge(thread), ' ',
      hasManyBuyers && thread.buyer ? `${words.buyer} ${thread.buyer}${words.colon}` : '',
      thread.status, ...thread.controls || [])));
}

// `scene` has nodes, threads, troubles (by node), usesMonitors, stock and orders; and the lock's store
// with its keys, which are null if there is nothing to show.
function clusterView(words, scene) {
  const jvms = Array.from({length: scene.nodes}, (_, i) => jvmView(words, scene, i + 1));
  const lines = (texts) => texts.map((text) => element('div', '', text));
  const stock = scene.stock === '' ? [] : [words.stock + words.colon + scene.stock];
  const stores = [element('div', 'box database', element('b', '', words.database),
    ...lines([...stock, ...scene.orders]))];
  if (scene.keys) {
    stores.unshift(element('div', 'box redis', element('b', '', scene.store),
      ...lines(scene.keys.length ? scene.keys : [words.free])));
  }
  return element('div', 'cluster', element('div', 'box balancer', words.balancer),
    element('div', 'tier jvms', ...jvms), element('div', 'tier stores', ...stores));
}

// Each thread's badge stands at the lines of its `step`.
function codeView(listing, threads) {
  const java = element('div', 'java', ...listing.java.map((text, line) => {
    const here = threads.filter((thread) => (listing.lines[thread.step] || []).includes(line));
    const code = element('code', '', text.trimStart());
    code.style.marginLeft = `${text.search(/\S|$/)}ch`;
    return element('div', here.length ? 'line marked' : 'line', element('span', 'gutter', ...here.map(badge)), code);
  }));
  const lua = listing.lua ? [element('pre', 'lua', `-- ${listing.lua_name}\n${listing.lua}`)] : [];
  return element('div', 'code', java, ...lua);
}

// Where the code has less room than it needs, this brings a thread's line to the middle.
function scrollCodeTo(scene, number) {
  const marked = scene.querySelector(`.gutter .thread-${number % 4}`);
  if (!marked) return;
  const code = marked.closest('.code');
  code.scrollTop += marked.getBoundingClientRect().top - code.getBoundingClientRect().top - code.clientHeight / 2;
}

// What the report and the game both draw: the cluster, and the code beside it.
// Every text goes in as a text node, so none of it can become markup.
/* exported data, element, button, clusterView, codeView, isPlainKey */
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

function jvmView(words, node, threads, trouble) {
  const holders = threads.filter((thread) => thread.monitor);
  return element('div', `box jvm ${trouble || ''}`,
    element('b', '', `${words.jvm} ${node}`, trouble ? ` (${words[trouble]})` : ''),
    ...threads.map((thread) => element('div', thread.ended ? 'thread ended' : 'thread',
      badge(thread), ' ', thread.status, ...(thread.controls || []))),
    ...holders.map((thread) => element('div', 'monitor', `${words.monitor} ${thread.buyer}: `, badge(thread))));
}

// `scene` has nodes, threads, troubles (by node), keys (null without Redis), stock and orders.
function clusterView(words, scene) {
  const jvms = Array.from({length: scene.nodes}, (_, i) => jvmView(
    words, i + 1, scene.threads.filter((thread) => thread.node === i + 1), scene.troubles[i + 1]));
  const lines = (texts) => texts.map((text) => element('div', '', text));
  const stores = [element('div', 'box database', element('b', '', words.database),
    ...lines([`${words.stock}: ${scene.stock}`, ...scene.orders]))];
  if (scene.keys) {
    stores.unshift(element('div', 'box redis', element('b', '', 'Redis'),
      ...lines(scene.keys.length ? scene.keys : [words.free])));
  }
  return element('div', 'cluster', element('div', 'box balancer', words.balancer),
    element('div', 'tier', ...jvms), element('div', 'tier', ...stores));
}

// Each thread's badge stands at the lines of its `step`.
function codeView(listing, threads) {
  const java = element('div', 'java', ...listing.java.map((text, line) => {
    const here = threads.filter((thread) => (listing.lines[thread.step] || []).includes(line));
    return element('div', here.length ? 'line marked' : 'line',
      element('span', 'gutter', ...here.map(badge)), element('code', '', text));
  }));
  const lua = listing.lua ? [element('pre', 'lua', `-- ${listing.lua_name}\n${listing.lua}`)] : [];
  return element('div', 'code', java, ...lua);
}

// The game. It knows no rule: each state lists its moves, and the state that each leads to.
/* global data, element, button, clusterView, codeView, scrollCodeTo, isPlainKey */
'use strict';

const game = {
  language: Math.max(0, data.words.findIndex((words) => words.code === data.language)),
  level: 0,
  path: [],  // the options taken, each with the state that it leads to
  hinted: false,
  won: new Set(),
};

const text = (part) => data.parts[part][game.language];
const level = () => data.levels[game.level];

function stateAfter(path) {
  const [picture, isWon, isAtRest, best, options] = level().states[path.length ? path[path.length - 1].to : 0];
  return {picture: data.parts[picture], isWon, isAtRest, best, isOver: options.length === 0,
    options: options.map(([to, details]) => ({to, ...data.parts[details]}))};
}

function follow(path) {
  game.path = path;
  game.hinted = false;
  if (stateAfter(path).isWon) game.won.add(game.level);
  draw();
}

const canBeWon = () => stateAfter([]).best !== null;

// One move of the shortest win, from the last state in which a win was still possible.
function showMe() {
  const path = [...game.path];
  if (stateAfter(path).isWon) return;
  if (!canBeWon()) return hint();
  while (stateAfter(path).best === null) path.pop();
  const state = stateAfter(path);
  follow(path.length < game.path.length ? path : [...path, state.options[state.best]]);
}

function hint() {
  game.hinted = true;
  draw();
}

// A trace runs on until no request is under way.
function saveTrace() {
  const path = [...game.path];
  for (let state = stateAfter(path); !state.isAtRest && !state.isOver; state = stateAfter(path)) {
    path.push(state.options.find((option) => option.kind === 'step'));
  }
  const schedule = path.flatMap((option) => option.moves.map((move) => data.parts[move]));
  const link = element('a');
  link.href = URL.createObjectURL(new Blob([JSON.stringify({...level().trace, schedule}, null, 2)]));
  link.download = `${level().name}.trace.json`;
  link.click();
}

function sceneOf(words, state) {
  const {requests} = level();
  const threads = state.picture.threads.map((part, number) => {
    const thread = data.parts[part];
    const controls = state.isWon ? [] : state.options.flatMap((option, i) => {
      if (option.request !== number) return [];
      const isSuggested = game.hinted && state.best === i;
      const control = button(isSuggested ? 'move suggested' : 'move', words[`do-${option.kind}`],
        () => follow([...game.path, option]));
      control.id = `${option.kind}-${requests[number].name}`;
      return [control];
    });
    return {...thread, ...requests[number], number, controls, status: text(thread.status)};
  });
  const troubles = {};
  for (const option of game.path) {
    const {node} = requests[option.request];
    if (troubles[node] === 'paused' || option.kind === 'step') delete troubles[node];
    if (option.kind === 'pause') troubles[node] = 'paused';
    if (option.kind === 'crash') troubles[node] = 'crashed';
  }
  return {nodes: level().nodes, threads, troubles, usesMonitors: level().uses_monitors, stock: state.picture.stock,
    store: 'Redis', keys: level().uses_redis ? state.picture.keys.map(text) : null, orders: state.picture.orders.map(text)};
}

function endingOf(words, state) {
  const lesson = words.levels[game.level];
  const next = element('a', 'next', words['next-level']);
  if (game.level + 1 < data.levels.length) next.href = `#${data.levels[game.level + 1].name}`;
  const line = (...parts) => element('div', '', ...parts);
  if (state.isWon) {
    return element('div', 'verdict violated won', element('strong', '', words.won), line(lesson.moral),
      line(button('save', words.save, saveTrace), ' ', next.href ? next : ''),
      line(words.saved), element('div', 'command', `seckill-sim replay ${level().name}.trace.json --live`));
  }
  if (!canBeWon() && (state.isOver || game.hinted)) {
    return element('div', 'verdict clean proof', line(text(level().proof)), line(lesson.hint), line(lesson.moral));
  }
  if (state.isOver) return element('div', 'verdict clean lost', line(words.lost), line(lesson.hint));
  if (!game.hinted) return '';
  const best = state.options[state.best];
  return element('div', 'verdict inconclusive advice', line(lesson.hint), line(best
    ? `${words['hint-move']} ${level().requests[best.request].name} → ${words[`do-${best.kind}`]}` : words['hint-undo']));
}

const tools = {
  u: ['undo', () => follow(game.path.slice(0, -1))],
  r: ['restart', () => follow([])],
  h: ['hint', hint],
  s: ['show-me', showMe],
};

function navigation(words) {
  const links = data.levels.map((one, i) => {
    const link = element('a', game.won.has(i) ? 'done' : '', i + 1);
    link.href = `#${one.name}`;
    link.title = words.levels[i].title;
    link.setAttribute('aria-current', i === game.level);
    return link;
  });
  const languages = data.words.flatMap((other, i) => i === game.language ? [] : [
    Object.assign(button('language', other.language, () => {
      game.language = i;
      draw();
    }), {id: 'language'})]);
  return element('nav', 'levels', ...links, ...languages);
}

function draw() {
  const words = data.words[game.language];
  const lesson = words.levels[game.level];
  const state = stateAfter(game.path);
  const scene = sceneOf(words, state);
  const focused = document.activeElement.id;
  const faultsLeft = level().faults - game.path.filter((option) => option.kind !== 'step').length;
  const log = element('ol', 'log', ...game.path.flatMap((option) => option.events).map(([sentence, caption]) =>
    element('li', '', text(sentence), caption === undefined ? '' : element('code', '', text(caption)))).reverse());
  log.reversed = true;
  const toolbar = element('div', 'tools', ...Object.values(tools).map(([name, action]) =>
    Object.assign(button(name, words[name], action), {id: `tool-${name}`})));
  const fact = (name, value) => element('span', 'fact soft', words[name], words.colon, value);
  document.documentElement.lang = words.code;
  document.title = words.title;
  document.querySelector('main').replaceChildren(element('h1', '', words.title), navigation(words),
    element('section', 'game', element('h2', '', `${game.level + 1}. ${lesson.title}`),
      element('p', 'task', lesson.task, ' ', fact('goal', text(level().goal)), ' ',
        level().faults ? fact('faults-left', faultsLeft) : ''),
      element('div', 'scene',
        element('div', '', toolbar, clusterView(words, scene), endingOf(words, state)),
        codeView(level().listing, scene.threads),
        element('div', '', game.path.length ? element('h3', '', words.log) : element('p', '', words.intro), log)),
      element('p', 'soft', words.shortcuts)));
  scrollCodeTo(document, game.path.length ? game.path[game.path.length - 1].request : 0);
  const control = focused && document.getElementById(focused);
  if (control) control.focus({preventScroll: true});
}

function openLevel() {
  game.level = Math.max(0, data.levels.findIndex((one) => `#${one.name}` === location.hash));
  follow([]);
}

document.addEventListener('keydown', (event) => {
  if (!isPlainKey(event)) return;
  const [tool] = tools[event.key.toLowerCase()] || [];
  const control = document.getElementById(tool ? `tool-${tool}` : `step-${event.key.toUpperCase()}`);
  if (control) control.click();
});
window.addEventListener('hashchange', openLevel);
openLevel();

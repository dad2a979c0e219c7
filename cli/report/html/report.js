// Draws the report. Every text goes in as a text node, so none of it can become markup.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const words = data.words;
let activeStory = null;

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

function definitions(rows) {
  const filled = rows.filter(([, value]) => value);
  return element('dl', '', ...filled.flatMap(
    ([name, value, className]) => [element('dt', '', name), element('dd', className, value)]));
}

// A column for each lane, and a row for each frame. Returns the grid and each frame's nodes.
function swimlanes(story) {
  const count = story.lanes.length;
  const grid = element('div', 'lanes');
  grid.style.gridTemplateColumns = `5.5em repeat(${count}, 1fr) 9.5em`;
  const place = (node, row, column) => {
    node.style.gridRow = row;
    node.style.gridColumn = column;
    return grid.appendChild(node);
  };
  story.lanes.forEach((lane, i) => place(element('div', 'band'), `1 / ${story.frames.length + 2}`, i + 2));
  ['ms', ...story.lanes.map((lane) => lane.label), words.redis].forEach(
    (label, i) => place(element('div', i ? 'head' : 'head time', label), 1, i + 1));
  for (const lease of story.leases) {
    const bar = element('div', lease.expired ? 'lease expired' : 'lease');
    bar.style.marginLeft = `${9 + 9 * lease.master}px`;
    place(bar, `${lease.first + 2} / ${lease.last + 3}`, lease.lane + 2);
  }
  const rows = story.frames.map((frame, i) => {
    const box = element('div', `frame ${frame.mark}`, frame.text, ...frame.wrong.map((wrong) =>
      element('div', wrong.violation ? 'finding violation' : 'finding', `${wrong.name}: ${wrong.text}`)));
    box.classList.toggle('aside', frame.aside);
    box.classList.toggle('wrong', frame.wrong.some((wrong) => wrong.violation));
    const changed = i === 0 || frame.redis !== story.frames[i - 1].redis;
    return [place(box, i + 2, frame.aside ? `2 / ${count + 2}` : frame.lane + 2),
      place(element('div', 'time', frame.ms.toFixed(1)), i + 2, 1),
      place(element('div', 'held', changed ? frame.redis : ''), i + 2, count + 2)];
  });
  return {grid, rows};
}

function storyView(story) {
  const {grid, rows} = swimlanes(story);
  const last = story.frames.length - 1;
  const violation = story.frames.findIndex(
    (frame) => frame.wrong.some((wrong) => wrong.violation && wrong.explained));
  const outputs = {};
  const readings = ['step', 'redis', 'stock', 'orders'].map(
    (name) => element('label', '', words[name], outputs[name] = element('output', name)));
  const view = element('div', 'story');
  let current = 0;

  const show = (index) => {
    current = Math.max(0, Math.min(last, index));
    const frame = story.frames[current];
    outputs.step.textContent = `${current + 1}/${last + 1}`;
    for (const name of ['redis', 'stock', 'orders']) outputs[name].textContent = frame[name];
    rows.forEach((row, i) => {
      row[0].classList.toggle('current', i === current);
      for (const node of row) node.classList.toggle('future', view.classList.contains('stepped') && i > current);
    });
  };
  const go = (index) => {
    if (activeStory) activeStory.classList.remove('active');
    (activeStory = view).classList.add('active', 'stepped');
    show(index);
    rows[current][0].scrollIntoView({block: 'nearest'});
  };
  view.move = (steps) => go(current + steps);
  rows.forEach((row, i) => row[0].addEventListener('click', () => go(i)));

  const controls = [button('back', `← ${words.back}`, () => view.move(-1)),
    button('forward', `${words.forward} →`, () => view.move(1))];
  if (violation >= 0) controls.push(button('to-violation', words.violation, () => go(violation)));
  view.append(element('h3', '', story.heading), element('div', 'panel', ...controls, ...readings), grid,
    element('p', 'soft', words.keys), definitions(story.explained));
  show(0);
  return view;
}

function latencyPlot(slices) {
  const shape = (tag, attributes, text = '') => {
    const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return node;
  };
  const ms = (us) => `${Number((us / 1000).toPrecision(3))} ms`;
  const end = Math.max(1, slices[slices.length - 1][0]);
  const top = Math.max(1, ...slices.map((slice) => slice[3]));
  const x = (us) => 70 + 610 * us / end;
  const y = (us) => 170 - 155 * us / top;
  const plot = shape('svg', {class: 'plot', viewBox: '0 0 760 200', role: 'img', 'aria-label': words.latency});
  for (const part of [0, 0.5, 1]) {
    plot.append(shape('line', {x1: x(0), x2: x(end), y1: y(top * part), y2: y(top * part)}),
      shape('text', {x: 62, y: y(top * part) + 4, 'text-anchor': 'end'}, ms(top * part)),
      shape('text', {x: x(end * part), y: 190, 'text-anchor': 'middle'}, ms(end * part)));
  }
  [['max', 3, '#9aa3b2'], ['p99', 2, '#c77700'], ['p50', 1, '#1f5fbf']].forEach(([name, field, colour], i) => {
    const points = slices.map((slice) => [x(slice[0]), y(slice[field])]);
    plot.append(shape('polyline', {points: points.join(' '), stroke: colour}),
      ...points.map(([cx, cy]) => shape('circle', {cx, cy, r: 2.5, fill: colour})),
      shape('text', {x: 700, y: 25 + 18 * i, fill: colour, 'font-weight': 'bold'}, name));
  });
  return plot;
}

function resultView(result, titled) {
  const view = element('section', 'result');
  if (titled && result.title) view.append(element('h2', '', result.title));
  if (result.narration) view.append(element('p', 'narration', result.narration));
  view.append(element('div', `verdict ${result.verdict}`, element('strong', '', result.headline),
    ...result.coverage.map((line) => element('div', 'coverage', line)),
    ...result.findings.map(([name, count, meaning]) => element('div', '', `${name} × ${count}: ${meaning}`)),
    ...result.remarks.map((remark) => element('div', '', remark))));
  view.append(...result.stories.map(storyView));
  view.append(definitions([...(result.narration ? [] : result.facts), [words.repeat, result.repeat, 'command']]));
  if (result.narration) return view;
  if (result.left_out) view.append(element('p', 'soft', result.left_out));
  if (result.latency.length) view.append(element('h3', '', words.latency), latencyPlot(result.latency));
  return view;
}

function matrixView(cells) {
  const distinct = (key) => [...new Set(cells.map((cell) => cell[key]))];
  const faults = distinct('fault');
  const opened = element('div', 'opened');
  const table = element('table', 'matrix',
    element('tr', '', ...['', ...faults].map((fault) => element('th', '', fault))));
  const cellView = (cell) => {
    const lines = cell.violations ? cell.violations.split(', ') : [words[cell.result.verdict]];
    if (cell.confirmed !== null) lines.push(cell.confirmed ? words.confirmed : words.unconfirmed);
    const node = button(cell.result.verdict, lines.join('\n'), () => {
      for (const other of table.querySelectorAll('button')) other.setAttribute('aria-pressed', other === node);
      opened.replaceChildren(resultView(cell.result, true));
      opened.scrollIntoView();
    });
    node.id = `${cell.lock}-${cell.fault}`;
    return node;
  };
  for (const lock of distinct('lock')) {
    table.append(element('tr', '', element('th', '', lock), ...faults.map((fault) =>
      element('td', '', ...cells.filter((cell) => cell.lock === lock && cell.fault === fault).map(cellView)))));
  }
  return element('section', '', element('h2', '', words.matrix), element('p', 'soft', words.choose), table, opened);
}

// The keys move the story that was used last, while it is on the screen; otherwise the first that is.
document.addEventListener('keydown', (event) => {
  const steps = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}[event.key];
  const onScreen = (story) => {
    const box = story.getBoundingClientRect();
    return box.bottom > 120 && box.top < window.innerHeight;
  };
  const story = [activeStory, ...document.querySelectorAll('.story')].find((one) => one && onScreen(one));
  if (!steps || !story || event.altKey || event.metaKey) return;
  event.preventDefault();
  story.move(steps);
});

const main = document.querySelector('main');
main.append(...data.results.map((result) => resultView(result, Boolean(result.narration))));
if (data.cells.length) main.append(matrixView(data.cells));

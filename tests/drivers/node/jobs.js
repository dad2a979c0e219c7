// Hands each order to a worker, through amqplib or BullMQ. RabbitMQ's address is in the source.
const http = require('http');
const {Pool} = require('pg');

const {WAY, FORM, DATABASE_URL, REDIS_URL, PORT} = process.env;
const pool = new Pool({connectionString: DATABASE_URL});
if (['dies_later', 'leaves'].includes(FORM)) {
  pool.on('connect', (db) => db.on('error', console.error));
}
const connection = {host: '127.0.0.1', port: Number(new URL(REDIS_URL).port)};

async function writeOrder({id, user}) {
  const db = await pool.connect();
  try {
    await db.query('BEGIN');
    const lock = FORM === 'refuses' ? 'FOR UPDATE' : '';
    const units = `SELECT id FROM product WHERE stock > 0 ${lock}`;
    if (FORM.startsWith('refuses') && !(await db.query(units)).rowCount) {
      await db.query('ROLLBACK');
      return;
    }
    if (FORM === 'gives_up') {
      const {rows} = await db.query('SELECT stock FROM product');
      const same = 'UPDATE product SET stock = stock - 1 WHERE stock = $1';
      if ((await db.query(same, [rows[0].stock])).rowCount) {
        await db.query('INSERT INTO orders VALUES ($1, $2)', [id, user]);
      }
      await db.query('COMMIT');
      return;
    }
    const row = ['new_id', 'own_queues'].includes(FORM) ? Math.random().toString(16).slice(2) : id;
    const added = await db.query(
        'INSERT INTO orders VALUES ($1, $2) ON CONFLICT DO NOTHING', [row, user]);
    if (added.rowCount && FORM === 'lost_update') {
      const {rows} = await db.query('SELECT stock FROM product');
      await db.query('UPDATE product SET stock = $1', [rows[0].stock - 1]);
    } else if (added.rowCount) {
      await db.query('UPDATE product SET stock = stock - 1');
    }
    await db.query('COMMIT');
  } finally {
    db.release();
  }
}

// It gets over an error, and ends when it next sees that order, which is in another schedule.
const troubled = new Set([process.env.TROUBLED]);
async function writeAndDieLater(order) {
  if (troubled.has(order.id)) process.exit(1);
  await writeOrder(order).catch(() => {
    troubled.add(order.id);
    return writeOrder(order);
  });
}

async function openChannel() {
  const broker = await require('amqplib').connect('amqp://shop:hunter2@rabbit/shop?heartbeat=1');
  if (process.argv[2] !== 'worker') broker.on('error', console.error);
  const channel = await (FORM === 'no_confirms' ? broker.createChannel() :
                                                  broker.createConfirmChannel());
  await channel.assertExchange('sale', 'topic');
  await channel.assertQueue('orders');
  await channel.bindQueue('orders', 'sale', 'order.*');
  return channel;
}

async function work() {
  if (WAY === 'bullmq') {
    return new (require('bullmq').Worker)('orders', (job) => writeOrder(job.data), {connection});
  }
  const channel = await openChannel();
  let queue = 'orders';
  if (FORM === 'own_queues') {
    ({queue} = await channel.assertQueue('', {exclusive: true}));
    await channel.bindQueue(queue, 'sale', 'order.*');
  }
  return channel.consume(queue, async (message) => {
    try {
      await (FORM === 'dies_later' ? writeAndDieLater : writeOrder)(JSON.parse(message.content));
    } catch (error) {
      if (FORM !== 'leaves') throw error;
      return channel.close();
    }
    if (FORM !== 'no_ack') channel.ack(message);
  }, {noAck: FORM === 'no_ack'});
}

async function sender() {
  if (WAY === 'bullmq') {
    const queue = new (require('bullmq').Queue)('orders', {connection});
    const redis = await queue.client;
    // Its next tick may begin before the last has ended.
    const tick = () => redis.keys('bull:orders:id').then(() => redis.get('bull:orders:id'));
    if (FORM === 'ticking') setInterval(() => [tick(), tick()], 400);
    if (FORM === 'flooding') setInterval(() => Array.from({length: 20}, tick), 1);
    const options = (order) => FORM === 'job_ids' ? {jobId: order.id, removeOnComplete: true} : {};
    return (order) => queue.add('order', order, options(order));
  }
  let channel = await openChannel();
  const publish = (order) => new Promise((resolve, reject) => {
    channel.publish('sale', 'order.placed', Buffer.from(JSON.stringify(order)), {persistent: true},
        (error) => error ? reject(error) : resolve());
    if (FORM === 'no_confirms') resolve();
  });
  return (order) => publish(order).catch(async () => {
    channel = await openChannel();
    return publish(order);
  });
}

// What the API does before it queues an order. Each returns whether the order may go on.
const redis = new (require('ioredis'))({...connection, lazyConnect: true});
const stockLeft = async () => (await pool.query('SELECT stock FROM product')).rows[0].stock;
let counter;
let unitsHere = Number(process.env.UNITS);
const gates = {
  none: () => true,
  keeps_status: async (order) =>
    await redis.incr('requests') < 1000 && redis.set(`status:${order.id}`, 'pending'),
  looks: async () => await stockLeft() > 0,
  lets_in: async () => await redis.incr('sold') <= Number(process.env.ROOM),
  counts_here: async () => await redis.incr('requests') && unitsHere-- > 0,
  reads_once: async () => {
    counter = counter || stockLeft().then((units) => ({units}));
    return (await counter).units-- > 0;
  },
};

async function serve() {
  const send = await sender();
  const answer = async (user) => {
    const order = {id: process.env.TICKETS ? await redis.incr('ticket') : `order-of-${user}`, user};
    if (!await gates[process.env.GATE || 'none'](order)) {
      return [Number(process.env.REFUSAL || 409), '{"queued": false}'];
    }
    await (process.env.AT_ONCE ? writeOrder : send)(order);
    return [Number(process.env.STATUS || 200), JSON.stringify({id: order.id, queued: true})];
  };
  http.createServer((request, response) => {
    answer(Number(request.headers['x-user-id'])).catch(() => [503])
        .then(([status, body]) => response.writeHead(status).end(body));
  }).listen(PORT, '127.0.0.1');
}

if (process.argv[2] === 'worker') work(); else serve();

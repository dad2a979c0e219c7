"""`init service` reads small projects, and the service file that it writes fits each of them."""

import json
import os
import subprocess
import tomllib

import pytest

TABLE = "create table product (stock int);\n"
POSTGRES = "services:\n  db: {image: 'postgres:16'}\n"
GO_MAIN = "package main\n\nfunc main() {}\n"


class Draft:
    def __init__(self, sim, files, **options):
        for name, text in files.items():
            sim.write(f"my shop/{name}", text if isinstance(text, str) else json.dumps(text))
        self.output = sim("init service", "my shop", code=0, **options).stdout
        self.path = sim.folder / "my shop/service.toml"
        self.text = self.path.read_text()
        self.file = tomllib.loads(self.text)
        self.service, self.database = self.file["service"], self.file["database"]
        self.env = self.service.get("env", {})
        self.processes = {table["name"]: table for table in self.file.get("process", [])}
        self.edits = [line for line in self.text.split("\n") if "# EDIT: " in line]


def node(compose="", **scripts):
    return {"compose.yaml": POSTGRES + compose, "schema.sql": TABLE,
            "Dockerfile": 'FROM node:20\nWORKDIR /app\nCOPY . .\nEXPOSE 80\nCMD ["npm", "start"]\n',
            "package.json": {"scripts": {"start": "node server.js", **scripts},
                             "dependencies": {"express": "4"}}}


SHOP = """
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
import psycopg

class Shop(BaseHTTPRequestHandler):
    def do_POST(self):
        assert os.environ["GREETING"] == "秒杀 'a' \\"b\\" $c"
        with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as db:
            left, = db.execute("select stock from product").fetchone()
            if left > 0:
                db.execute("update product set stock = stock - 1")
        self.send_response(201 if left > 0 else 409)
        self.end_headers()

ThreadingHTTPServer(("127.0.0.1", 8000), Shop).serve_forever()
"""


def test_the_written_file_runs_a_project_and_finds_its_race(sim):
    draft = Draft(sim, {
        "docker-compose.yml": """
services:
  db:
    image: postgres:16
    ports: ["5544:5432"]
    volumes: ["./db 脚本:/docker-entrypoint-initdb.d:ro"]
  web:
    build: ./it's 后端
    environment:
      DATABASE_URL: postgresql://shop:${DB_PASSWORD}@127.0.0.1:5544/shop
      GREETING: 秒杀 'a' "b" $$c
""".replace("\n", "\r\n"),
        ".env": "DB_PASSWORD=hunter2\r\n",
        "db 脚本/1.sql": TABLE, "db 脚本/2.sql": "insert into product values (1);",
        "it's 后端/Dockerfile": 'FROM python:3\nWORKDIR /srv\nCOPY . .\nEXPOSE 8000\n'
                              'CMD ["python3", "/srv/the shop.py"]\n',
        "it's 后端/requirements.txt": "psycopg\n", "it's 后端/the shop.py": SHOP})
    assert draft.edits == []
    draft.path.write_text(draft.text + """
[[race]]
name = "last unit"
requests = [{ path = "/orders" }, { path = "/orders" }]
max-ok = 1
""")
    result = sim.json("service --preemptions 1", draft.path, code=1,
                      env={"PATH": "/usr/bin:" + os.environ["PATH"]})
    assert list(result["violations"]) == ["invariant"]


def test_a_folder_without_a_project_gets_the_general_starter(sim):
    draft = Draft(sim, {"notes.txt": "nothing"})
    assert draft.service["start"] == "./my-service" and "request" in draft.file


def test_a_project_keeps_its_own_service_file(sim):
    draft = Draft(sim, node())
    draft.path.write_text("mine")
    assert "exists already" in sim("init service", "my shop", code=2).stderr
    assert draft.path.read_text() == "mine"


def test_the_environment_follows_the_rules_of_compose(sim):
    files = node("""
  base: &base
    build: .
    profiles: [never]
    environment: &shared {A: shared, B: shared}
  api:
    <<: *base
    profiles: []
    env_file: [first.env, {path: absent.env, required: false}]
    environment:
      B: own
      <<: [*shared, {A: later, C: 08}]
      D: ${SET:-no}/${EMPTY:-${SET}}/${EMPTY-no}/${UNSET:+no}/$SET/${HOME:-not ours}
      SET:
      ABSENT:
  worker:
    extends: api
    command: npm run worker
    environment: ["B=x=y", "A=shared"]
""", worker="node worker.js --queue 'a b'")
    draft = Draft(sim, {
        **files, ".env": "\ufeffSET=yes # a comment\nexport EMPTY=\n",
        "first.env": "B=file\nE='$SET # kept'\nF=\"two\nlines \\\"$SET\\\"\""})
    assert draft.env == {"A": "shared", "B": "own", "C": "08", "D": "yes/yes///yes/not ours",
                         "SET": "yes", "E": "$SET # kept", "F": 'two\nlines "yes"'}
    assert draft.processes == {"worker": {
        "name": "worker", "start": "node worker.js --queue 'a b'", "env": {"B": "x=y"}}}


def test_real_secrets_are_not_copied(sim):
    draft = Draft(sim, {
        **node("  api: {build: ., env_file: .env, command: 'node server.js ${ADMIN_TOKEN}'}"),
        "server.js": "process.env.JWT_SECRET",
        ".env": "JWT_SECRET=real-one\nSTRIPE_KEY=real-two\nADMIN_TOKEN=real-three\nTOKEN_TTL=90\n"
                "DATABASE_URL=postgres://me:real@four@db.example.test/x?sslmode=require\n"
                "HOOK=https://example.test/real5aB3dE6gH9jK2mN5pQ8s\nDSN=me:real6@tcp(db:3306)/x\n"
                "PG=host=db password=real7 user=me\n"})
    assert "real" not in draft.text + draft.output
    assert draft.env["JWT_SECRET"] == "aaaaaaaa" and draft.env["TOKEN_TTL"] == "90"
    assert draft.env["DATABASE_URL"] == "postgres://me:aaaaaaaaa@db.example.test/x?sslmode=disable"
    assert "STRIPE_KEY" not in draft.env


def test_the_words_of_a_command_reach_the_program_unchanged(sim):
    words = ["it's", "$(touch ran)", "a;b", "&&", "中 文", "back\\slash", '"', "#", "\x7f"]
    command = json.dumps(["printf", "%s\\n", *words], ensure_ascii=False).replace("$", "$$")
    draft = Draft(sim, node(f"  api:\n    build: .\n    command: {command}\n"))
    done = subprocess.run(["sh", "-c", draft.service["start"]], capture_output=True, text=True,
                          cwd=sim.folder)
    assert done.stdout.split("\n")[:-1] == words
    assert list(sim.folder.rglob("ran")) == []


def test_what_is_unknown_is_marked_and_listed_with_its_line(sim):
    draft = Draft(sim, {"server.js": "process.env.REGION", **node("""
  queue: {image: confluentinc/cp-kafka}
  documents: {image: 'mongo:7'}
  api: {build: ., environment: ["REGION=${REGION:?}"]}
""")})
    assert len(draft.edits) == 3
    for word in "REGION", "Kafka", "MongoDB":
        line, = (line for line in draft.edits if word in line)
        assert f" {draft.text.splitlines().index(line) + 1}: " in draft.output
        assert word in draft.output
    assert draft.file["network"] == {"allow": []}


def test_a_compose_file_of_servers_gives_their_ports_and_the_manifest_gives_the_rest(sim):
    draft = Draft(sim, {
        "infra/docker-compose.yml": """
services:
  db: {image: 'mariadb:11', ports: ['127.0.0.1:3307:3306'], environment: [MYSQL_DATABASE=sale]}
  cache: {image: valkey/valkey, ports: [{target: 6379, published: 6380}]}
  mq: {image: 'rabbitmq:3-management', ports: ['5673:5672', '15672:15672']}
""",
        "web/package.json": {"scripts": {"start": "vite"}, "dependencies": {"react": "1"}},
        "api/package.json": {"scripts": {"dev": "nodemon --watch src src/server.js"},
                             "dependencies": {"express": "4", "bullmq": "5"}},
        "api/src/order.worker.js": "new Worker('orders', place)",
        "api/src/mail.worker.js": "new Worker('mail', send)",
        "api/src/server.js": "require('./mail.worker')",
        "api/.env.example": "DB_PORT=3307\n",
        "api/prisma/schema.prisma": 'provider = "mysql"',
        "api/prisma/migrations/20240101_a/migration.sql": TABLE,
        "api/prisma/migrations/20240202_b/migration.sql": "alter table product add price int;"})
    assert draft.service == {"start": "cd api && node src/server.js", "env": {"DB_PORT": "3307"}}
    assert [table["start"] for table in draft.processes.values()] == [
        "cd api && node src/order.worker.js"]
    assert draft.database == {"kind": "mysql", "name": "sale",
                              "init": ["api/prisma/migrations/*/migration.sql"]}
    assert draft.file["broker"] == {"kind": "rabbitmq"}
    assert draft.file["network"] == {"database-ports": [3307], "redis-ports": [6380],
                                     "broker-ports": [5673]}
    assert "(cd api && npm install)" in draft.output and draft.edits == []


def test_django_is_migrated_once_and_its_celery_workers_run_beside_it(sim):
    draft = Draft(sim, {
        "compose.yml": POSTGRES + """
  web: {build: ., ports: ['80:8000'], command: 'python manage.py runserver 0.0.0.0:8000'}
  jobs: {build: ., entrypoint: [], command: celery -A shop worker}
  clock: {build: ., entrypoint: [], command: celery -A shop beat}
  watch: {build: ., entrypoint: [], command: celery -A shop flower}
""",
        "Dockerfile": 'FROM python\nWORKDIR /code\nCOPY src/ .\nCOPY start.sh /\n'
                      'ENTRYPOINT ["/start.sh"]\n',
        "start.sh": '#!/bin/sh\nuntil nc -z db 5432; do sleep 1; done\npython manage.py migrate\n'
                    'python manage.py collectstatic\nexec "$@"\n',
        "requirements.txt": "django\n", "src/manage.py": ""})
    assert draft.service["start"] == "cd src && python manage.py runserver 0.0.0.0:8000 --noreload"
    assert draft.database["setup"] == "(cd src && python manage.py migrate)"
    assert draft.processes == {
        "jobs": {"name": "jobs", "start": "cd src && celery -A shop worker"},
        "clock": {"name": "clock", "start": "cd src && celery -A shop beat", "copies": 1}}
    assert "pip install -r requirements.txt" in draft.output and draft.edits == []


def test_the_stores_that_only_the_code_names_are_filled_in(sim):
    draft = Draft(sim, {**node(), "server.js": """
connect(process.env.DATABASE_URL, process.env.REDIS_HOST || "cache", process.env.COLOUR);
sign(process.env["JWT_SECRET"]);
"""})
    assert draft.env == {"DATABASE_URL": "{db_url}", "JWT_SECRET": "a" * 32}


def test_an_empty_value_in_an_example_stays_empty_unless_every_set_up_needs_it(sim):
    names = "DB_USER DATABASE_URL SECRET_KEY REGION S3_ACCESS_KEY".split()
    draft = Draft(sim, {**node(), "server.js": "".join(f"process.env.{name};" for name in names),
                        ".env.example": "".join(f"{name}=\n" for name in names)})
    assert draft.env == {"DB_USER": "shop", "DATABASE_URL": "{db_url}", "SECRET_KEY": "a" * 32,
                         "REGION": "", "S3_ACCESS_KEY": ""}
    assert draft.edits == []


def test_a_compose_file_with_a_database_is_added_to_one_without(sim):
    api = "services:\n  api: {build: ., environment: {CLIENT: %s}}\n"
    draft = Draft(sim, {**node(), "compose.yaml": api % "sqlite", "server.js": "process.env.PORT",
                        "compose.maria.yaml": api % "mysql2" + "  db: {image: mariadb}"})
    assert (draft.database["kind"], draft.env) == ("mysql", {"CLIENT": "mysql2", "PORT": "80"})


def test_a_file_that_only_the_dockerfile_builds_is_among_the_builds(sim):
    bundle = "npx esbuild src/a.ts --outfile=out/a.cjs"
    draft = Draft(sim, {**node("  api: {build: .}"), "Dockerfile":
                        f"FROM node\nWORKDIR /app\nCOPY . .\nRUN npm ci && {bundle}\n"
                        'CMD ["node", "out/a.cjs"]'})
    assert draft.service["start"] == "node out/a.cjs"
    assert f"  npm install\n  {bundle}\n" in draft.output


@pytest.mark.parametrize("requirements, start", [
    ("django", "python manage.py runserver --noreload"), ("django\nuWSGI", "uwsgi conf/web.ini")])
def test_a_server_is_started_only_if_the_project_installs_it(sim, requirements, start):
    draft = Draft(sim, {"compose.yml": POSTGRES + "  web: {build: .}", "manage.py": "",
                        "Dockerfile": "FROM python\nWORKDIR /opt/app\nCOPY . .\n"
                                      'CMD ["uwsgi", "/opt/app/conf/web.ini"]',
                        "conf/web.ini": "", "requirements.txt": requirements})
    assert draft.service["start"] == start


def test_fastapi_needs_no_compose_file(sim):
    draft = Draft(sim, {"requirements.txt": "fastapi\nasyncpg\n", "alembic.ini": "",
                        "app/main.py": "api = FastAPI()\n", "app/tasks.py": "q = Celery('q')\n"})
    assert draft.service["start"] == "uvicorn app.main:api"
    assert draft.database == {"kind": "postgres", "setup": "alembic upgrade head"}
    assert draft.processes["worker"]["start"] == "celery -A app.tasks:q worker"


def test_go_programs_are_traced_through_the_stages_of_a_dockerfile(sim):
    draft = Draft(sim, {
        "compose.yml": POSTGRES + """
  orders: {build: {args: {WHAT: front}}, environment: {STOCK: 'http://stock-keeper:81/v1'}}
  stock-keeper: {build: {args: [WHAT=back]}, expose: [81]}
""",
        "Dockerfile": "FROM golang AS make\nARG WHAT\nWORKDIR /src\nCOPY . .\n"
                      "RUN CGO_ENABLED=0 go build \\\n -o /out/x ./cmd/${WHAT}\n"
                      'FROM scratch\nCOPY --from=make /out/x /run\nEXPOSE 80\nCMD ["/run", "-v"]\n',
        "go.mod": "module shop\n", "cmd/front/main.go": GO_MAIN, "cmd/back/main.go": GO_MAIN,
        "schema.sql": TABLE})
    assert draft.service == {"start": "./bin/front -v", "env": {"STOCK": "{stock_keeper_url}/v1"}}
    assert draft.processes["stock_keeper"] == {
        "name": "stock_keeper", "start": "./bin/back -v", "port": 81}
    assert "go build -o ./bin/front ./cmd/front" in draft.output and draft.edits == []


def test_a_spring_module_gives_its_jar_and_the_stores_of_its_active_profile(sim):
    resources = "web/src/main/resources/application"
    draft = Draft(sim, {
        "pom.xml": "<project><packaging>pom</packaging><modules><module>web</module></modules>"
                   "<properties><revision>1.2</revision></properties></project>",
        "web/pom.xml": "<project><parent><version>${revision}</version></parent>"
                       "<!-- <artifactId>old</artifactId> --><artifactId>shop</artifactId>"
                       "<dependencies><dependency><artifactId>flyway-core</artifactId>"
                       "</dependency></dependencies></project>",
        "web/src/main/java/Shop.java": "@SpringBootApplication class Shop {}",
        resources + ".yml": "version: @project.version@\nspring.profiles.active: dev\n"
                            "region: ${REGION}\n---\nspring.config.activate.on-profile: other\n"
                            "spring.data.redis.port: 1\n",
        resources + "-dev.properties":
            "spring.datasource.url=jdbc:mysql://db:${DB_PORT:3310}/x\r\n",
        "web/src/main/resources/db/migration/V1__tables.sql": TABLE})
    assert draft.service["start"] == "cd web && java -jar target/shop-1.2.jar"
    assert draft.database == {"kind": "mysql"}
    assert draft.file["network"] == {"database-ports": [3310]}
    assert [line.split()[0] for line in draft.edits] == ["REGION"]
    assert "  mvn package -DskipTests\n" in draft.output


@pytest.mark.parametrize("names, expected", [
    ("1_a.up 1_a.down 2_b.up 2_b.down", "*.up"),
    ("10_c.up 10_c.down 9_b.up 9_b.down", "9_b.up 10_c.up"),
    ("V10__c V1_1__b V1__a U1__a", "V1__a V1_1__b V10__c"),
    ("001_a 002_b", "*"),
])
def test_migrations_run_in_order_of_version_and_never_downwards(sim, names, expected):
    draft = Draft(sim, {"compose.yml": POSTGRES, "go.mod": "", "main.go": GO_MAIN,
                        **{f"migrations/{name}.sql": TABLE for name in names.split()}})
    assert draft.database["init"] == [f"migrations/{name}.sql" for name in expected.split()]


@pytest.mark.parametrize("up, down, edits", [("+goose Up", "+goose Down", 0),
                                             ("migrate:up", "migrate:down", 1)])
def test_a_file_with_both_directions_is_not_loaded(sim, up, down, edits):
    draft = Draft(sim, {"compose.yml": POSTGRES, "go.mod": "", "main.go": GO_MAIN,
                        "db/1_a.sql": f"-- {up}\r\n{TABLE}-- {down}\r\ndrop table product;"})
    assert "init" not in draft.database and len(draft.edits) == edits
    assert ("goose -dir db postgres" in draft.database.get("setup", "")) == ("goose" in up)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize("name, text, message", [
    ("compose.yml", "services:\n  a: [\n  b: }\n", "compose.yml:3: this is not valid YAML"),
    ("compose.yml", "services: *nowhere", "compose.yml:1: this is not valid YAML"),
    ("compose.yml", ", a", "compose.yml:1: this is not valid YAML"),
    ("compose.yml", "[" * 5000, "not valid YAML"),
    ("compose.yml", BOMB, "too large or too deep"),
    ("compose.yml", "a: &a [*a]", "too large or too deep"),
    ("compose.yml", "#" * 2_000_000, "larger than the limit"),
    ("compose.yml", "services: [a]", "needs a map of `services`"),
    ("compose.yml", POSTGRES.encode("utf-16"), "save it as UTF-8"),
    ("pom.xml", "<project>\n<a></project>", "pom.xml:2: this is not valid XML"),
    ("package.json", "{", "package.json: this is not a valid JSON object"),
], ids=range(11))
def test_a_malformed_file_is_named_and_nothing_is_written(sim, name, text, message):
    sim.write(name, text)
    assert message in sim("init service", code=2).stderr
    assert not (sim.folder / "service.toml").exists()


@pytest.mark.parametrize("value", ["", "[]", "{}", "[[a], {b: c}, null]", "{a: [b]}", "'${'"])
def test_a_value_of_the_wrong_type_still_gives_a_file(sim, value):
    keys = "image build command entrypoint environment env_file ports volumes extends".split()
    draft = Draft(sim, node(f"  odd: {value}\n  api:\n"
                            + "".join(f"    {key}: {value}\n" for key in keys)))
    assert draft.database["kind"] == "postgres"


def test_the_marks_are_the_same_in_chinese(sim):
    sim.write("compose.yml", POSTGRES)
    assert "需要修改的行" in sim("init service --lang zh", code=0).stdout
    assert (sim.folder / "service.toml").read_text().count("# EDIT: ") == 2

"""The full-text index. Triggers keep it, so it follows any write, flush or loading of rows.

SQLite drops a table's triggers when a migration rebuilds the table. Such a migration must create them again.
"""

from django.db import migrations

# Kind: its table, the columns whose change matters, its issue, its text, and when it is searched.
SOURCES = {
    "i": ("tasks_issue", "title, description", "{0}.id", "{0}.identifier || ' ' || {0}.title || ' ' || {0}.description", "true"),
    "c": ("tasks_comment", "body", "{0}.issue_id", "{0}.body", "true"),
    "d": ("tasks_document", "title, content, is_latest", "{0}.issue_id", "{0}.title || ' ' || {0}.content", "{0}.is_latest"),
}

SQLITE = [
    "CREATE TABLE tasks_search (id integer PRIMARY KEY, source_id text NOT NULL UNIQUE, issue_id text NOT NULL)",
    "CREATE VIRTUAL TABLE tasks_search_words USING fts5(words, tokenize=ascii, detail=none, columnsize=0)",
]

POSTGRESQL = [
    # The stock dictionaries drop words such as "not" and "all".
    "CREATE TEXT SEARCH DICTIONARY tasks_english (TEMPLATE = snowball, LANGUAGE = english)",
    "CREATE TEXT SEARCH DICTIONARY tasks_russian (TEMPLATE = snowball, LANGUAGE = russian)",
    "CREATE TEXT SEARCH CONFIGURATION tasks_words (COPY = pg_catalog.russian)",
    "ALTER TEXT SEARCH CONFIGURATION tasks_words ALTER MAPPING REPLACE english_stem WITH tasks_english",
    "ALTER TEXT SEARCH CONFIGURATION tasks_words ALTER MAPPING REPLACE russian_stem WITH tasks_russian",
    # Without its punctuation, the parser cannot take a path for one word or skip what looks like a tag.
    r"""CREATE FUNCTION tasks_search_text(text) RETURNS text IMMUTABLE LANGUAGE sql AS $$
        SELECT regexp_replace(
            regexp_replace(translate(normalize($1, NFKC), 'ёЁ', 'еЕ'), '([A-Za-z]+)-([0-9]+)', '\1\2 \1 \2', 'g'),
            '[!-/:-@\[-`{-~]+', ' ', 'g')
    $$""",
    # A tsvector holds 1 MB of different words. The first 100,000 characters of any text fit.
    """CREATE FUNCTION tasks_search_vector(scope text, body text) RETURNS tsvector LANGUAGE plpgsql AS $$
    BEGIN
        body := tasks_search_text(body);
        IF length(body) > 100000 THEN
            BEGIN
                RETURN strip(to_tsvector('tasks_words', body)) || array_to_tsvector(ARRAY[scope]);
            EXCEPTION WHEN program_limit_exceeded THEN
                body := left(body, 100000);
            END;
        END IF;
        RETURN strip(to_tsvector('tasks_words', body)) || array_to_tsvector(ARRAY[scope]);
    END $$""",
    """CREATE TABLE tasks_search (
        scope text COLLATE "C", id bigint GENERATED ALWAYS AS IDENTITY, source_id uuid NOT NULL UNIQUE,
        issue_id uuid NOT NULL, words tsvector NOT NULL, PRIMARY KEY (scope, id))""",
    # Every search reads the whole pending list, and one unlucky write empties it.
    "CREATE INDEX tasks_search_words ON tasks_search USING gin (words) WITH (gin_pending_list_limit = 256)",
]


def sqlite_triggers(kind, table, columns, issue, text, searched):
    add = f"""
        INSERT INTO tasks_search (source_id, issue_id) SELECT NEW.id, {issue} WHERE {searched};
        INSERT INTO tasks_search_words (rowid, words)
            SELECT last_insert_rowid(), '§{kind}' || NEW.company_id || ' ' || tasks_search_stems({text})
            WHERE {searched};""".format("NEW")
    remove = """
        DELETE FROM tasks_search_words WHERE rowid = (SELECT id FROM tasks_search WHERE source_id = OLD.id);
        DELETE FROM tasks_search WHERE source_id = OLD.id;"""
    return [
        f"CREATE TRIGGER {table}_search_add AFTER INSERT ON {table} BEGIN {add} END",
        f"CREATE TRIGGER {table}_search_change AFTER UPDATE OF {columns} ON {table} BEGIN {remove} {add} END",
        f"CREATE TRIGGER {table}_search_remove AFTER DELETE ON {table} BEGIN {remove} END",
    ]


def postgresql_triggers(kind, table, columns, issue, text, searched):
    scope = f"'§{kind}' || replace(NEW.company_id::text, '-', '')"
    return [
        f"""CREATE FUNCTION {table}_search() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_OP = 'TRUNCATE' THEN
                DELETE FROM tasks_search WHERE starts_with(scope, '§{kind}');
            ELSIF TG_OP <> 'INSERT' THEN
                DELETE FROM tasks_search WHERE source_id = OLD.id;
            END IF;
            IF TG_OP IN ('INSERT', 'UPDATE') AND {searched} THEN
                INSERT INTO tasks_search (scope, source_id, issue_id, words)
                    VALUES ({scope}, NEW.id, {issue}, tasks_search_vector({scope}, {text}));
            END IF;
            RETURN NULL;
        END $$""".format("NEW"),
        f"""CREATE TRIGGER search AFTER INSERT OR DELETE OR UPDATE OF {columns} ON {table}
            FOR EACH ROW EXECUTE FUNCTION {table}_search()""",
        f"CREATE TRIGGER search_flush AFTER TRUNCATE ON {table} EXECUTE FUNCTION {table}_search()",
    ]


def create_index(apps, editor):
    on_sqlite = editor.connection.vendor == "sqlite"
    statements, triggers = (SQLITE, sqlite_triggers) if on_sqlite else (POSTGRESQL, postgresql_triggers)
    for statement in statements:
        editor.execute(statement, params=None)
    for kind, source in SOURCES.items():
        for statement in triggers(kind, *source):
            editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("tasks", "0001_initial")]
    operations = [migrations.RunPython(create_index)]

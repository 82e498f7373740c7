from security.checking import check

DESTROYS = [
    ("sql", "DROP TABLE users;"),
    ("sql", 'drop table if exists "public"."users" cascade;'),
    ("sql", "ALTER TABLE users\r\n  DROP COLUMN email;"),
    ("sql", "alter table users drop email;"),
    ("sql", "Truncate orders, lines;"),
    ("sql", "DELETE FROM users; -- WHERE id = 1"),
    ("sql", "DELETE FROM users WHERE 1=1;"),
    ("sql", "DELETE FROM users u;"),
    ("sql", "DROP SCHEMA app CASCADE;"),
    ("py", 'cursor.execute("delete from users")'),
    ("py", 'cursor.execute(f"DROP TABLE {name}")'),
    ("py", 'cursor.execute("DROP TABLE " + name)'),
    ("py", 'QUERY = """\n    TRUNCATE TABLE events\n"""'),
    ("py", 'op.drop_column("users", "email")'),
    ("py", "operations = [migrations.DeleteModel(name='User')]"),
    ("py", "User.objects.all().delete()"),
    ("py", "session.query(User).delete()"),
    ("py", "Base.metadata.drop_all(engine)"),
    ("rb", "drop_table :users"),
    ("rb", "User.delete_all"),
    ("ts", "await prisma.user.deleteMany({})"),
    ("ts", "await knex.schema.dropTableIfExists('users')"),
    ("js", "await sequelize.sync({ force: true })"),
    ("js", "db.collection('users').drop()"),
    ("go", "db.Exec(`DELETE FROM sessions`)"),
    ("go", "db.Migrator().DropTable(&User{})"),
    ("java", "userRepository.deleteAll();"),
    ("cs", 'migrationBuilder.DropColumn(name: "Email");'),
    ("php", "Schema::dropIfExists('users');"),
    ("exs", "drop table(:users)"),
    ("xml", '<dropTable tableName="users"/>'),
    ("sh", 'psql -c "drop database app"'),
    ("sh", "npx prisma db push --accept-data-loss"),
    ("js", "await knex('users').del()"),
    ("js", "await User.destroy({ where: {} })"),
    ("js", "await redis.flushDb()"),
    ("py", "cache.flushall()"),
    ("py", "session.execute(delete(User))"),
    ("rb", "remove_column :users, :email"),
    ("rb", "User.unscoped.destroy_all"),
    ("php", "Schema::drop('users');"),
    ("php", "DB::table('users')->delete();"),
    ("php", "User::truncate();"),
    ("cs", "context.Database.EnsureDeleted();"),
    ("yml", "- dropColumn:"),
    ("sh", "dropdb app"),
    ("sh", "redis-cli -n 1 FLUSHDB"),
    ("sh", "npx prisma migrate reset"),
    ("sh", "bin/rails db:drop"),
    ("sh", "php artisan migrate:fresh"),
    ("sh", "python manage.py flush"),
]
KEEPS = [
    ("sql", "-- DROP TABLE users;\n/* TRUNCATE\n orders; */ SELECT 1;"),
    ("sql", "DELETE FROM users\nWHERE id = 1;"),
    ("sql", "DELETE FROM users u WHERE u.id = 1;"),
    ("sql", "DELETE FROM users WHERE 1=1\n AND id = 1;"),
    ("sql", "ALTER TABLE users DROP CONSTRAINT one;\nDROP INDEX two;"),
    ("sql", "ALTER TABLE users ALTER COLUMN a DROP NOT NULL;"),
    ("sql", "SELECT TRUNCATE(price, 2) FROM items;"),
    ("sql", "GRANT SELECT, TRUNCATE ON users TO app;"),
    ("py", "# op.drop_table('users')\nx = 1  # DROP TABLE users;"),
    ("py", 'def f():\n    """Never run:\n\n    DROP TABLE users;\n    """'),
    ("py", 'run("DELETE FROM users "\n    "WHERE id = ?")'),
    ("py", 'execute("DELETE FROM " + table + " WHERE id = ?")'),
    ("py", 'execute(f"DELETE FROM {table} WHERE id = ?")'),
    ("py", "User.objects.filter(id=1).delete()\nfile.truncate()\nframe.drop(columns=['a'])"),
    ("py", "def drop_table(name):\n    raise NotImplementedError"),
    ("ts", "// await prisma.user.deleteMany()\nawait prisma.user.deleteMany({ where: { id } })"),
    ("tsx", '<b className="truncate flex" title="Delete from favourites">Drop table here</b>'),
    ("go", 'return errors.New("could not drop table users")'),
    ("rb", "User.where(id: 1).delete_all"),
    ("rs", '#[cfg(test)]\nmod tests {\n    fn f() { run("DROP TABLE t"); }\n}'),
    ("md", "DROP TABLE users;"),
]


def named(cases):
    return {f"src/case{number}.{suffix}": f"{text}\n" for number, (suffix, text) in enumerate(cases)}


def flagged(outcome):
    return [notice.split()[0] for notice in outcome["notices"] if "can destroy data" in notice]


def test_every_spelling_of_destroying_data_is_a_risk(project):
    files = named(DESTROYS)
    project.write(files)
    risky = flagged(check(project, "risk"))
    assert [text for path, text in files.items() if path not in risky] == []


def test_bounded_statements_comments_tests_and_documents_are_not(project):
    elsewhere = ("tests/setup.sql", "src/db_test.go", "src/db.spec.ts", "docs/schema.sql")
    project.write(named(KEEPS) | dict.fromkeys(elsewhere, '"DROP TABLE users;"\n'))
    assert flagged(check(project, "risk")) == []


def test_only_what_the_change_makes_destructive_counts(project):
    project.write(
        {
            "old.sql": "DROP TABLE a;\n",
            "moved.sql": "DROP TABLE b;\n",
            "bounded.sql": "DELETE FROM c\nWHERE id = 1\n;\n",
            "commented.sql": "/*\nDROP TABLE d;\n*/\n",
        }
    )
    project.commit()
    project.write(
        {
            "old.sql": "SELECT 1;\nDROP TABLE a;\n",
            "moved.sql": None,
            "here.sql": "DROP TABLE b;\n",
            "bounded.sql": "DELETE FROM c\n;\n",
            "commented.sql": "DROP TABLE d;\n",
        }
    )
    assert flagged(check(project, "risk")) == ["bounded.sql", "commented.sql"]


def test_one_destructive_line_makes_a_change_complex(project):
    project.write({"src/app.py": 'run("DELETE FROM users WHERE id = 1")\n'})
    assert check(project, "risk")["level"] == "basic"
    project.write({"src/app.py": 'run("DELETE FROM users")\n'})
    assert check(project, "risk")["level"] == "complex"
